package values

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestParseAssignments(t *testing.T) {
	for _, c := range []struct {
		argument string
		asText   bool
		want     string
	}{
		{"a=1,b=-2,c=0,d=01,e=1.5,f=False,g=null,h=,i=x=y", false,
			`{"a":1,"b":-2,"c":0,"d":"01","e":"1.5","f":false,"g":null,"h":"","i":"x=y"}`},
		{`a.b[1].c=1,a.b[0]=2,d\.e=3`, false, `{"a":{"b":[2,{"c":1}]},"d.e":3}`},
		{`a=1,b="x,y",c=true`, true, `{"a":"1","b":"\"x,y\"","c":"true"}`},
		{"a", false, "write name=value"},
		{"a=hidden,word", false, "write name=value"},
		{"a=hidden,a.b=2", false, "cannot set a.b: a is already set, and not to a map"},
		{"a=hidden,a[0]=2", false, "not to a list"},
		{"a[99999999999]=1", false, "an index must be at most"},
	} {
		tree, err := ParseAssignments([]string{c.argument}, c.asText)
		got, _ := json.Marshal(tree)
		if err != nil {
			got = []byte(err.Error())
		}
		if !strings.Contains(string(got), c.want) || strings.Contains(string(got), "hidden") {
			t.Errorf("%s: got %s, want %s", c.argument, got, c.want)
		}
	}
}
