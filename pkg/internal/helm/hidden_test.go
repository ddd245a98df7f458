package helm

import (
	"fmt"
	"strings"
	"testing"

	"github.com/keelson/keelson/pkg/internal/twin"
	"github.com/keelson/keelson/pkg/internal/values"
)

func TestHiddenPlacesThatCannotBeReadAreUnknown(t *testing.T) {
	many := map[int]*twin.Places{}
	for i := range 10000 {
		many[i] = &twin.Places{All: true}
	}
	for text, known := range map[string]bool{
		`{"version":1}`: true,
		`{"version":1,"objects":{"0":{"all":true}}}`: true,
		`{"version":2,"objects":{}}`:                 false,
		`{"version":1,"objec`:                        false,
		NewHidden(many).encode():                     false,
	} {
		if hidden := decodeHidden(text); hidden == nil || hidden.Known() != known {
			t.Errorf("%s: got %+v", text, hidden)
		}
	}
}

func TestTooManySecretPathsAreShortened(t *testing.T) {
	paths := []values.Path{{"password"}}
	for i := range 10000 {
		paths = append(paths, values.Path{"users", fmt.Sprint("user", i), "password"})
	}
	if text := encodePaths(paths); text != `[["password"],["users"]]` {
		t.Errorf("got %s", text[:min(len(text), 80)])
	}
	for stored, covers := range map[string]bool{"password users": true, "users": false, "password user": false} {
		var marks Marks
		for key := range strings.FieldsSeq(stored) {
			marks.SecretPaths = append(marks.SecretPaths, values.Path{key})
		}
		if marks.Covers(Marks{SecretPaths: paths}) != covers {
			t.Errorf("%s: want %t", stored, covers)
		}
	}
}
