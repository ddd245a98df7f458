package bump

import (
	"strings"
	"testing"
)

func TestWhereAPinCanGo(t *testing.T) {
	versions := strings.Fields("3.0.0-rc.1 2.0.0 1.10.1 1.10.0 1.10.0-rc.2 1.10.0-rc.1 1.9.2+b 1.9.2+a 1.9.1 0.1.0")
	for _, c := range []struct {
		pin   Pin
		level Level
		// want is the version to go to, and how it is written.
		want string
	}{
		{Pin{Constraint: "1.9.1", Current: "1.9.1"}, Patch, "1.9.2+b 1.9.2+b"},
		{Pin{Constraint: "v1.9.1", Current: "v1.9.1"}, Minor, "1.10.1 1.10.1"},
		{Pin{Constraint: "1.9.1", Current: "1.9.1"}, Major, "2.0.0 2.0.0"},
		{Pin{Constraint: "1.9.1", Current: "1.9.1", Devel: true}, Major, "3.0.0-rc.1 3.0.0-rc.1"},
		{Pin{Constraint: "1.9.2+a", Current: "1.9.2+a"}, Patch, ""},
		{Pin{Constraint: "1.10.0-rc.1", Current: "1.10.0-rc.1"}, Major, "2.0.0 2.0.0"},
		{Pin{Constraint: "0.1.0", Current: "0.1.0"}, Minor, ""},
		{Pin{Constraint: "1.9", Current: "1.9.1"}, Minor, "1.10.1 1.10"},
		{Pin{Constraint: "1", Current: "1.9.1"}, Minor, "1.10.1 1"},
		{Pin{Constraint: "1", Current: "1.9.1"}, Major, "2.0.0 2"},
		{Pin{Constraint: "~1.9", Current: "1.9.1"}, Major, "1.9.2+b ~1.9"},
		{Pin{Constraint: "*", Current: "1.9.1"}, Minor, "1.10.1 *"},
		{Pin{Constraint: "9.0.0", Current: "9.0.0"}, Major, ""},
		{Pin{Constraint: "^1"}, Major, ""},
	} {
		c.pin.Versions = versions
		got := ""
		if reachable := c.pin.reachable(c.level); len(reachable) > 0 {
			got = reachable[0] + " " + c.pin.spell(reachable[0])
		}
		if got != c.want {
			t.Errorf("%s at %s, by a %s step: got %q, want %q", c.pin.Constraint, c.pin.Current, c.level, got, c.want)
		}
	}
}
