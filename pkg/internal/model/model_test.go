package model

import "testing"

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{"*", "a/b/c", true},
		{"*/monitoring/loki", "prod/monitoring/loki", true},
		{"*/monitoring/loki", "prod/monitoring/loki-2", false},
		{"monitoring/loki", "prod/monitoring/loki", false},
		{"a*a", "a", false},
		{"a*b*c", "a-c-b-c", true},
		{"", "", true},
		{"", "apps", false},
	} {
		if got := Match(c.pattern, c.text); got != c.want {
			t.Errorf("Match(%q, %q) = %t", c.pattern, c.text, got)
		}
	}
}
