package state

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	"filippo.io/age/armor"
	"go.yaml.in/yaml/v3"

	"github.com/keelson/keelson/pkg/internal/secrets"
)

// ageKey is the only key that SOPS can find during a test.
type ageKey struct{ identity *age.X25519Identity }

func newAgeKey(t *testing.T) ageKey {
	t.Helper()
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "SOPS_") {
			t.Setenv(name, "")
			check(t, os.Unsetenv(name))
		}
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	identity, err := age.GenerateX25519Identity()
	check(t, err)
	t.Setenv("SOPS_AGE_KEY", identity.String())
	return ageKey{identity}
}

func (k ageKey) encrypt(t *testing.T, plain string) string {
	t.Helper()
	recipients, err := secrets.AgeRecipients([]string{k.identity.Recipient().String()})
	check(t, err)
	text, err := recipients.Encrypt([]byte(plain))
	check(t, err)
	return string(text)
}

// digests works out the key digests of SOPS files with age alone.
func (k ageKey) digests(t *testing.T, content files, names ...string) (digests []string) {
	t.Helper()
	for _, name := range names {
		var file struct {
			SOPS struct{ Age []struct{ Enc string } }
		}
		check(t, yaml.Unmarshal([]byte(content[name]), &file))
		opened, err := age.Decrypt(armor.NewReader(strings.NewReader(file.SOPS.Age[0].Enc)), k.identity)
		check(t, err)
		dataKey, err := io.ReadAll(opened)
		check(t, err)
		digests = append(digests, fmt.Sprintf("%x", sha256.Sum256([]byte("keelson plan key\x00"+string(dataKey)))))
	}
	slices.Sort(digests)
	return digests
}

func TestKeyDigestsAreThoseOfATargetsOwnSOPSFiles(t *testing.T) {
	key := newAgeKey(t)
	content := files{
		"keelson.yaml": `
clusters: {a: {secrets: [cluster.yaml]}, b: {}, c: {}}
environments:
  test: {clusters: [a], secrets: [test.yaml]}
  live: {clusters: [b], secrets: [live.yaml]}
  open: {clusters: [c]}
releases:
  - {name: db, chart: c, clusters: [a], secrets: [db.yaml, test.yaml]}
  - {name: web, chart: c}`,
	}
	for _, name := range []string{"cluster.yaml", "test.yaml", "live.yaml", "db.yaml"} {
		content[name] = key.encrypt(t, "password: secret of "+name)
	}
	want := map[string][]string{
		"a/default/db":  key.digests(t, content, "cluster.yaml", "test.yaml", "db.yaml"),
		"a/default/web": key.digests(t, content, "cluster.yaml", "test.yaml"),
		"b/default/web": key.digests(t, content, "live.yaml"),
		"c/default/web": nil,
	}
	for _, environment := range []string{"", "test", "live", "open"} {
		l := load(t, content, Options{Environment: environment})
		check(t, l.err)
		for _, target := range l.Targets {
			values, err := l.Values(t.Context(), target)
			check(t, err)
			equal(t, values.KeyDigests, want[target.ID.String()])
			values, err = l.KeylessValues(t.Context(), target)
			check(t, err)
			equal(t, len(values.KeyDigests), 0)
		}
	}
	l := load(t, content, Options{Keyless: true})
	values, err := l.Values(t.Context(), l.Targets[0])
	check(t, err)
	equal(t, len(values.KeyDigests), 0)
}

func TestKeyDigestsCoverWhatAParentFileWasRenderedWith(t *testing.T) {
	key := newAgeKey(t)
	content := files{
		"helmfile.yaml.gotmpl": `
environments: {default: {secrets: [parent.yaml]}}
---
helmfiles: [{path: child.yaml, values: [{password: {{ .Values.password }} }]}]`,
		"child.yaml":  "releases: [{name: a, chart: c, valuesTemplate: [{password: '{{ .Values.password }}'}]}]",
		"parent.yaml": key.encrypt(t, "password: hunter2"),
	}
	l := load(t, content, Options{})
	check(t, l.err)
	values, err := l.Values(t.Context(), l.Targets[0])
	check(t, err)
	equal(t, values.KeyDigests, key.digests(t, content, "parent.yaml"))
}
