package suggest

import (
	"strings"
	"testing"
)

func TestHint(t *testing.T) {
	for _, c := range []struct{ name, known, want string }{
		{"vaules", "values version", `did you mean "values"?`},
		{"KUBECONTEXT", "kubeContext", `did you mean "kubeContext"?`},
		{"wbe", "db web", `did you mean "web"?`},
		{"x", "b a a", "choose from a, b"},
		{"colour", "", "there are none"},
		{"colour", "a b c d e f g h i j k l m n", "choose from a, b, c, d, e, f, g, h, i, j, k, l and 2 more"},
	} {
		if got := Hint(c.name, strings.Fields(c.known)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestSlip(t *testing.T) {
	for other, want := range map[string]bool{"eu.yml": true, "EU.yaml": true, "us.yaml": false} {
		if Slip("eu.yaml", other) != want {
			t.Errorf("%s: want %t", other, want)
		}
	}
}
