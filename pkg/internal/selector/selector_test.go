package selector

import (
	"strings"
	"testing"
)

func list(t *testing.T, texts string) (l List) {
	t.Helper()
	for text := range strings.FieldsSeq(texts) {
		s, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		l = append(l, s)
	}
	return l
}

func TestMatches(t *testing.T) {
	labels := map[string]string{"name": "web", "example.org/tier": "front"}
	for _, c := range []struct {
		selectors      string
		matches, known bool
	}{
		{"", true, true},
		{"name=web", true, true},
		{"name!=web", false, false},
		{"name=we", false, false},
		{"absent=x", false, false},
		{"absent!=x", true, false},
		{"name=web,example.org/tier=front", true, true},
		{"name=web,example.org/tier!=front", false, false},
		{"name=db name=web", true, true},
	} {
		l := list(t, c.selectors)
		if matches, known := l.Matches(labels), l.MatchesKnown(labels); matches != c.matches || known != c.known {
			t.Errorf("%q: Matches is %t and MatchesKnown %t", c.selectors, matches, known)
		}
	}
}

func TestContradicts(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{"tier=web", "tier=db", true},
		{"tier=web,a=b", "a=b,tier=db", true},
		{"tier=web tier=db", "tier=db", false},
		{"tier=web", "name=db", false},
		{"tier=web", "tier!=web", false},
		{"tier=web", "", false},
	} {
		a, b := list(t, c.a), list(t, c.b)
		if a.Contradicts(b) != c.want || b.Contradicts(a) != c.want {
			t.Errorf("%q and %q: want %t", c.a, c.b, c.want)
		}
	}
}

func TestParseRefusesOtherSyntax(t *testing.T) {
	for _, text := range []string{"", "web", "name=", "name==web", "name=web,", "name=w*", "name in (web)"} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), "is not a selector") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func FuzzSelector(f *testing.F) {
	for _, seed := range []string{"a=b", "a!=b, c=d", "=", "a=b,", "a==b", "é=\x00", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		terms, err := Parse(text)
		if err != nil {
			return
		}
		var spelt []string
		for _, term := range terms {
			spelt = append(spelt, term.key+map[bool]string{false: "=", true: "!="}[term.negated]+term.value)
		}
		if got := strings.Join(spelt, ","); got != strings.Join(strings.Fields(text), "") {
			t.Fatalf("%q is read as %q", text, got)
		}
	})
}
