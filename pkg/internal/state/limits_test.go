package state

import (
	"fmt"
	"testing"
)

// chain is a state whose files each list the next one with the entries, in which %[1]s is its name.
func chain(length int, entries string) files {
	content, name := files{}, "helmfile.yaml"
	for i := range length {
		next := fmt.Sprintf("%d.yaml", i+1)
		content[name], name = "helmfiles: ["+fmt.Sprintf(entries, next)+"]", next
	}
	content[name] = "releases: []"
	return content
}

func TestLimitsOfFilesThatListFiles(t *testing.T) {
	const listedTwice = "{path: %[1]s, values: [{a: 1}]}, {path: %[1]s, values: [{a: 2}]}"
	check(t, load(t, chain(maxNesting, "%[1]s"), Options{}).err)
	for want, content := range map[string]files{
		"50.yaml:1: helmfiles are nested deeper than the limit of 50":        chain(maxNesting+1, "%[1]s"),
		"helmfile.yaml: helmfiles lead to more than the limit of 5000 files": chain(40, listedTwice),
		"helmfiles form a cycle":                   {"helmfile.yaml": "helmfiles: [a.yaml]", "a.yaml": "helmfiles: [helmfile.yaml]"},
		"a.yaml:1: a base cannot have bases":       {"helmfile.yaml": "bases: [a.yaml]", "a.yaml": "bases: [a.yaml]"},
		`a.yaml:1: unknown key "include"`:          {"keelson.yaml": "include: [a.yaml]", "a.yaml": "include: [a.yaml]"},
		"keelson.yaml:1: an alias lies within its": {"keelson.yaml": "releases: &all [{name: a, needs: *all}]"},
	} {
		onlyError(t, load(t, content, Options{}).err, want)
	}
}
