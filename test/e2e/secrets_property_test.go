package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

// secretShape is a kind of secret. In its pattern, x stands for a random letter, 9 for a digit and я for a Cyrillic letter.
type secretShape struct {
	pattern string
	// parts are pipelines that take it apart, and check, if any, is true only of a secret of this shape.
	parts []string
	check string
}

func secretShapes() []secretShape {
	return []secretShape{
		{pattern: `"xxxx9xx9xxxx"`},
		{pattern: `"x$xx\"x'x x#x&xx9!"`},
		{pattern: `"яяяяяя-яяяяя"`},
		{pattern: `999999999`, check: `gt (int64 V) 1000`},
		{pattern: `"-----BEGIN KEY-----\nxxxxxxxxxxxx\n  xxxx9xxx+/==\n-----END KEY-----\n"`, check: `contains "BEGIN KEY" V`},
		{pattern: `"xxxxxx,xxxxxxx,xx9xxx"`, parts: []string{`splitList "," | last`, `splitList "," | first`}},
		{
			pattern: `'{"login":"xxxxxx","password":"xx9xxx$xx","xxxxxxx":"xxx"}'`,
			parts:   []string{`fromJson | pluck "password" | join ""`, `fromJson | keys | sortAlpha | join "+"`},
			check:   `hasKey (fromJson V) "password"`,
		},
		{
			pattern: `"postgres://xxxxx:xx9xxxxx@xxxxxx.invalid:9999/xxx"`,
			parts:   []string{`urlParse | pluck "userinfo" | first`, `urlParse | pluck "host" | first`},
			check:   `hasPrefix "postgres://" V`,
		},
	}
}

// generator makes the random parts of a state.
type generator struct{ *rand.Rand }

func (g generator) pick(from ...string) string { return from[g.IntN(len(from))] }

func (g generator) secret(shape secretShape) string {
	return strings.Map(func(c rune) rune {
		switch c {
		case 'x':
			return 'a' + g.Int32N(26)
		case '9':
			return '1' + g.Int32N(9)
		case 'я':
			return 'а' + g.Int32N(32)
		}
		return c
	}, shape.pattern)
}

// pipeline returns an expression that makes a text from a value.
func (g generator) pipeline(value string, parts []string) string {
	steps := []string{value, "toString"}
	if len(parts) > 0 && g.IntN(2) == 0 {
		steps = append(steps, g.pick(parts...), "toString")
	}
	for range g.IntN(4) {
		steps = append(steps, g.pick("upper", "lower", "title", "swapcase", "b64enc", "b32enc", "sha256sum", "sha1sum", "quote", "squote",
			"toJson", "toYaml", "urlquery", "html", "trim", "indent 2", "repeat 2", `replace "$" "$$"`,
			`printf "user=app password=%s pool=1"`, `printf "first\n%s\nlast\n"`, `cat "before"`, `b64enc | b64dec`))
	}
	return "(" + strings.Join(steps, " | ") + ")"
}

// chart puts the values direct and templated, and what it makes of them, into keys, values, lists and metadata.
func (g generator) chart(name string, shape secretShape) string {
	text := func() string {
		if g.IntN(2) == 0 {
			return g.pipeline(".Values.templated", nil)
		}
		return g.pipeline(".Values.direct", shape.parts)
	}
	check := ""
	if shape.check != "" && g.IntN(2) == 0 {
		check = `{{ if not (` + strings.Replace(shape.check, " V", " .Values.direct", 1) + `) }}{{ fail "wrong form" }}{{ end }}` + "\n"
	}
	settings := blockConfigMap(name,
		"public: as it is",
		"plain: {{ toJson "+text()+" }}",
		"{{ sha1sum "+text()+" | quote }}: {{ toJson "+text()+" }}",
		`file: {{ printf "port = 1\nlogin = %s:%s\npool = 2\n" `+text()+" "+text()+" | toJson }}")
	container := "image: web, args: [--key, {{ toJson " + text() + " }}], env: [{name: A, value: {{ toJson " + text() + " }} }]"
	return check + annotated(settings, "note: {{ toJson "+text()+" }}") + "\n---\n" + deployment(name, 1, container)
}

// runSpecific matches what differs between any two runs.
var runSpecific = regexp.MustCompile(`(?i)revision"?:? ?"?\d+|"(id|created|checksum)": "[^"]*"|Plan \w{16}|\d+(\.\d+)?m?s\b`)

// everythingShown returns what the commands that mask their output print.
func (s *story) everythingShown(releases []string) string {
	s.t.Helper()
	var plan struct{ Targets []json.RawMessage }
	s.ok("diff", "--output", "json").decode(&plan)
	shown := s.ok("diff", "--full").stdout + s.ok("diff", "--full", "--output", "markdown").stdout
	for _, raw := range plan.Targets {
		var target struct {
			Notes, Warnings []string
			Objects         []struct{ Name, Hunks, Fields, After, Drift any }
		}
		s.check(json.Unmarshal(raw, &target))
		shown += fmt.Sprintln(target)
	}
	for _, name := range releases[:2] {
		shown += s.ok("explain", name, "--output", "json").stdout
	}
	return runSpecific.ReplaceAllString(shown, "")
}

// Two secrets of one shape in the same place give the same output, on the new side of a diff and on the old.
func TestTheOutputDoesNotDependOnASecret(t *testing.T) {
	t.Parallel()
	seeds, err := strconv.ParseUint(cmp.Or(os.Getenv("KEELSON_SEEDS"), "2"), 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s, g := newStory(t), generator{rand.New(rand.NewPCG(seed, 13))}
			var names, releases []string
			for i, shape := range secretShapes() {
				name := fmt.Sprint("app", i)
				names = append(names, name)
				releases = append(releases, fmt.Sprintf("%[1]s, wait: false, values: [%[1]s.yaml.gotmpl]", name))
				s.chart(name, g.chart(name, shape))
				s.write(name+".yaml.gotmpl", fmt.Sprintf("direct: {{ toJson .Values.%s }}\ntemplated: {{ toJson %s }}\n",
					name, g.pipeline(".Values."+name, shape.parts)))
			}
			s.state(releases...)
			s.write("keelson.yaml", s.read("keelson.yaml")+"environments: {default: {clusters: [alpha], secrets: [secrets.yaml]}}")
			rotate := func() string {
				text := ""
				for i, shape := range secretShapes() {
					text += names[i] + ": " + g.secret(shape) + "\n"
				}
				s.encrypt("secrets.yaml", text)
				return s.everythingShown(names)
			}

			install := rotate()
			s.sameText(rotate(), install)
			s.equal(strings.Count(install, " public: as it is"), 3*len(names)) // in each of three formats
			s.ok("apply")
			upgrade := rotate()
			s.ok("apply")
			s.sameText(rotate(), upgrade)
			s.equal(strings.Count(upgrade, "-   plain: "), strings.Count(upgrade, "+   plain: "))
		})
	}
}

func (s *story) sameText(got, want string) {
	s.t.Helper()
	if got != want {
		s.t.Fatal(udiff.Unified("one secret", "another", want, got))
	}
}
