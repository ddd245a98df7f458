package twin

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/values"
)

func parse(t *testing.T, text string) (tree any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &tree); err != nil {
		t.Fatal(err)
	}
	return tree
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

// known compares a tree with its blank twins. In the template, SECRET stands for the secret.
func known(t *testing.T, template, secret string) Version {
	t.Helper()
	var twins []any
	for _, variant := range pairs()[0] {
		twins = append(twins, parse(t, strings.ReplaceAll(template, "SECRET", variant.blankText("here"))))
	}
	actual := parse(t, strings.ReplaceAll(template, "SECRET", secret))
	return Version{actual, Comparison{}.Compare(actual, twins)}
}

func shown(t *testing.T, evidence Evidence, value any) any {
	t.Helper()
	text, err := json.Marshal(evidence.Mask(value, redact.New()))
	if err != nil {
		t.Fatal(err)
	}
	return parse(t, strings.ReplaceAll(redact.Untag(string(text)), redact.Mask, "H"))
}

func TestWhatDiffersFromTheTwinsIsHidden(t *testing.T) {
	for _, c := range []struct{ template, secret, want string }{
		{`{a: SECRET, b: public}`, "word", `{a: H, b: public}`},
		{`{a: SECRET, b: public}`, "public", `{a: H, b: public}`},
		{`{a: SECRET}`, "4711", `{a: H}`},
		{`{a: SECRET}`, "{deep: [one, two]}", `{a: H}`},
		{`{SECRET: public, b: c}`, "word", `{H: H, b: c}`},
		{`"db://app:SECRET@db/x"`, "!p@ss/", `"db://app:H@db/x"`},
		{`"SECRET:SECRET@db"`, "word", `"H@db"`},
		{`"preSECRETpost and more"`, "word", `"H and more"`},
		{`"ключ: SECRET — конец"`, "пароль", `"ключ: H — конец"`},
		{`"a = 1\nb = SECRET\nc = 3\n"`, "word", `"a = 1\nb = H\nc = 3\n"`},
		{`"key:\n  SECRET\nend"`, `one\n\n  two\n    three`, `"key:\n  H\nend"`},
		{`"on\nSECRET"`, `on\nword`, `"H"`},
		{`[--user, SECRET, --role, admin]`, "admin", `[--user, H, --role, H]`},
		{`[a, SECRET, b]`, "one, two", `[a, H, H, b]`},
		{`[{name: a, value: SECRET}, {name: b, value: c}]`, "word", `[{name: a, value: H}, {name: b, value: c}]`},
	} {
		version := known(t, c.template, c.secret)
		if got := shown(t, Evidence{version}, version.Value); !reflect.DeepEqual(got, parse(t, c.want)) {
			t.Errorf("%s with %s: got %q, want %s", c.template, c.secret, got, c.want)
		}
	}
}

func TestOtherVersionsAreHiddenInTheSamePlaces(t *testing.T) {
	for _, c := range []struct{ template, other, want string }{
		{`{a: SECRET, b: c}`, `{a: old, b: edited, added: 1}`, `{a: H, b: edited, added: 1}`},
		{`{a: SECRET}`, `{a: {deep: old}}`, `{a: H}`},
		{`{SECRET: a, b: c}`, `{old: a, b: c}`, `{H: H, b: c}`},
		{`"db://u:SECRET@host"`, `"db://u:old@host"`, `"db://u:H@host"`},
		{`"db://u:SECRET@host"`, `"other://old@moved"`, `H`},
		{`"port=1\npass=SECRET"`, `"port=2\npass=word"`, `"port=2\npass=H"`},
		{`"port=1\npass=SECRET"`, `"port=1\npassword = old"`, `"port=1\nH"`},
		{`[--key, SECRET]`, `[--debug, --key, word]`, `[--debug, --key, H]`},
		{`[--key, SECRET]`, `[--key, old]`, `[--key, H]`},
		{`[{name: a, v: SECRET}, {name: b, v: c}]`, `[{name: b, v: d}, {name: a, v: old}]`, `[{name: b, v: d}, {name: a, v: H}]`},
		{`[{name: a, v: SECRET}]`, `[{name: renamed, v: old}]`, `[{name: renamed, v: H}]`},
	} {
		got := shown(t, Evidence{known(t, c.template, "word")}, parse(t, c.other))
		if !reflect.DeepEqual(got, parse(t, c.want)) {
			t.Errorf("%s against %s: got %q, want %s", c.other, c.template, got, c.want)
		}
	}
}

func TestTheNewestVersionThatHasATextDecides(t *testing.T) {
	secret, public := known(t, "{a: SECRET}", "word"), known(t, "{a: word}", "")
	equal(t, shown(t, Evidence{secret, public}, public.Value), parse(t, "{a: H}"))
	equal(t, shown(t, Evidence{public, secret}, public.Value), parse(t, "{a: word}"))
	equal(t, shown(t, Evidence{known(t, "{a: new}", ""), secret}, secret.Value), parse(t, "{a: H}"))
}

// Revisions store this JSON, so a change to it needs a new version of that format.
func TestPlacesAreStoredWithoutTheirSecrets(t *testing.T) {
	version := known(t, `{a: SECRET, b: [x, "one\nk=SECRET;"], c: {SECRET: 1, d: 2}}`, "word")
	text, err := json.Marshal(version.Hidden)
	equal(t, err, nil)
	equal(t, string(text), `{"fields":{"a":{"all":true},"b":{"items":{"1":{"lines":[{"index":1,"head":2,"tail":1}]}}},`+
		`"c":{"fields":{"d":null},"onlyListed":true}}}`)
	equal(t, version.Hidden.Paths(), []values.Path{{"a"}, {"b", "[1]"}, {"c"}})
	equal(t, any(version.Hidden.Without(version.Value.(map[string]any))), parse(t, "{c: {d: 2}}"))
}

func TestPlacesThatDoNotFitHideTheWholeText(t *testing.T) {
	for _, line := range []Line{{Index: 2}, {Index: -1}, {Head: 9}, {Head: 2, Tail: 2}} {
		equal(t, shown(t, Evidence{{"one\ntwo", &Places{Lines: []Line{line}}}}, "one\ntwo"), "H")
	}
}

func TestAStandInOfTheSameFormKeepsOnlyItsStructure(t *testing.T) {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for secret, want := range map[any]any{
		"postgres://user:Pa55@db":                    "postgres://vtfs:Qb66@ec",
		`{"password": "a\nb", "token9": true}`:       `{"password": "b\nc", "uplfo1": true}`,
		"password":                                   "qbttxpse",
		"-----BEGIN KEY-----\nQQ\n-----END KEY-----": "-----BEGIN KEY-----\nRR\n-----END KEY-----",
		encode("password=abc"):                       encode("password=bcd"),
		9041:                                         1152,
		true:                                         true,
	} {
		equal(t, Variant{KeepsForm: true}.StandIn("", secret, Words{"password": true}), want)
	}
}

func TestEveryStandInDiffersFromItsSecretAndFromItsPair(t *testing.T) {
	random, characters := rand.New(rand.NewPCG(1, 2)), []rune("az09AZ!-/ \nяé中🔑")
	for range 2000 {
		var secret strings.Builder
		for range 1 + random.IntN(6) {
			secret.WriteRune(characters[random.IntN(len(characters))])
		}
		for _, pair := range pairs() {
			first, second := pair[0].StandIn("", secret.String(), nil), pair[1].StandIn("", secret.String(), nil)
			if first == second || first == secret.String() || second == secret.String() {
				t.Fatalf("%q has the stand-ins %q and %q", secret.String(), first, second)
			}
		}
	}
}

func TestAnErrorKeepsWhatItsTwinsSay(t *testing.T) {
	const secret, more = "Marsh4!", "; the rest of this message may depend on a secret, and diff --show-secrets prints it"
	for want, work := range map[string]func(string) error{
		"a.yaml:3: no host":             func(string) error { return errors.New("a.yaml:3: no host") },
		"a.yaml:3: bad (hidden)" + more: func(s string) error { return fmt.Errorf("a.yaml:3: bad %X", s) },
		"a.yaml:3: it ends in a bang": func(s string) error {
			if strings.HasSuffix(s, "!") {
				return errors.New("a.yaml:3: it ends in a bang")
			}
			return nil
		},
		"a.yaml:3: (hidden)" + more: func(s string) error {
			if s == secret {
				return fmt.Errorf("a.yaml:3: %x", s)
			}
			return errors.New("b.yaml:1: something else")
		},
	} {
		err := Error(work(secret), func(v Variant) error { return work(fmt.Sprint(v.StandIn("", secret, nil))) })
		equal(t, err.Error(), want)
	}
}
