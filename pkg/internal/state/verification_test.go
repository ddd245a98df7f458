package state

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/keelson/keelson/pkg/internal/model"
)

func TestVerifyFromHelmsFlagsAndFromANestedFile(t *testing.T) {
	l := load(t, files{
		"helmfile.yaml": "helmfiles: [team/helmfile.yaml]",
		"team/helmfile.yaml": `
helmDefaults: {args: [--verify, --keyring=flag.gpg], keyring: default.gpg}
releases: [{name: a, chart: "oci://a.invalid/a", verify: false, keyring: own.gpg}]`,
	}, Options{})
	check(t, l.err)
	ref, _, err := l.Chart(l.Targets[0])
	check(t, err)
	dir := filepath.Join(l.Dir, "team")
	equal(t, ref.Verification,
		model.Verification{On: true, Keyring: filepath.Join(dir, "flag.gpg"), DefaultKeyring: filepath.Join(dir, "default.gpg")})
}

func TestBuildKeepsWhatVerifyTemplateGave(t *testing.T) {
	l := loadSound(t, "releases: [{name: a, chart: c, keyring: a.gpg, verifyTemplate: '{{ true }}'}]")
	text, _, err := l.Build(t.Context(), []Built{{Target: l.Targets[0]}})
	check(t, err)
	if !strings.Contains(text, "verify: true") || !strings.Contains(text, "keyring: a.gpg") {
		t.Errorf("got:\n%s", text)
	}
}

func TestAKeyringWithoutVerifyIsAWarning(t *testing.T) {
	const repository = "repositories: [{name: r, url: 'https://r.invalid', "
	for state, warns := range map[string]bool{
		"releases: [{name: a, chart: c, keyring: k}, {name: b, chart: c, verify: true}]":                 true,
		"helmDefaults: {keyring: k}\nreleases: [{name: a, chart: c}]":                                    true,
		repository + "keyring: k}]\nreleases: [{name: a, chart: r/c}]":                                   true,
		"helmDefaults: {keyring: k}\nreleases: [{name: a, chart: c}, {name: b, chart: c, verify: true}]": false,
		repository + "keyring: k}]\nreleases: [{name: a, chart: r/c, verify: true}]":                     false,
		repository + "verify: true}]\nreleases: [{name: a, chart: r/c, keyring: k}]":                     false,
		"releases: [{name: a, chart: c, keyring: k, verify: false}]":                                     false,
	} {
		var want []string
		if warns {
			want = []string{"keelson.yaml:1: keyring has no effect: no signature is checked without verify: true"}
		}
		equal(t, loadSound(t, state).warnings, want)
	}
}
