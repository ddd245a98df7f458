package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
)

func (s *story) newRecipient() string {
	s.t.Helper()
	key, err := age.GenerateX25519Identity()
	s.check(err)
	return key.Recipient().String()
}

// validateWithoutKeys checks that the state is valid for someone who can open no file.
func (s *story) validateWithoutKeys(args ...string) *result {
	s.t.Helper()
	outsider := *s
	outsider.env = slices.Clone(s.env)
	outsider.unsetVariables("SOPS_AGE_KEY")
	return outsider.ok(append([]string{"validate"}, args...)...)
}

// followRemedies runs the commands that the warnings give, and says yes to each question.
func (s *story) followRemedies(r *result) {
	s.t.Helper()
	s.setPath(filepath.Dir(tool(s.t, "sops")))
	for _, match := range regexp.MustCompile("run `(.*?)`").FindAllStringSubmatch(r.stderr, -1) {
		s.startProgram("sh", "-c", "yes | { "+match[1]+"; }").wait().exits(0)
	}
}

func TestValidateSeesAMissedRekey(t *testing.T) {
	s := newStory(t)
	own, colleague := s.key.Recipient().String(), s.newRecipient()
	s.chart("app", configMap("settings", "a: {{ toJson .Values | sha256sum }}"))
	s.write("keelson.yaml", `
clusters: {alpha: {secrets: [cluster.yaml]}}
environments:
  test: {clusters: [alpha], secrets: [environment.yaml]}
releases:
  - {name: app, namespace: $NS, chart: ./charts/app, secrets: ["{{ .Cluster.Name }}/it's mine.json"]}
  - {name: remote, namespace: $NS, chart: "oci://registry.invalid/app", secrets: [remote.yaml]}
  - {name: off, namespace: $NS, chart: ./charts/app, condition: "false", secrets: [disabled.yaml, absent.yaml]}
  - {name: gone, namespace: $NS, chart: ./charts/app, installed: false, secrets: [uninstalled.yaml]}
`)
	files := []string{"cluster.yaml", "environment.yaml", "alpha/it's mine.json", "remote.yaml", "disabled.yaml", "uninstalled.yaml"}
	for _, file := range append(files, "unused.yaml") {
		s.encrypt(file, `{"password": "hunter2-very-secret"}`)
	}
	s.equal(s.validateWithoutKeys().stderr, "")
	s.write(".sops.yaml", "creation_rules: [{age: "+own+"}]")
	s.equal(s.validateWithoutKeys().stderr, "")

	rekey := func(recipients string, texts ...string) {
		t.Helper()
		s.write(".sops.yaml", "creation_rules:\n  - age: "+recipients)
		r := s.validateWithoutKeys().has(texts...).lacks("unused.yaml", own, "hunter2")
		for _, file := range files {
			s.equal(strings.Count(r.stderr, file+": its recipients differ from its rule at .sops.yaml:2"), 1)
		}
		s.validateWithoutKeys("-l", "name=remote").has("remote.yaml", "environment.yaml").lacks("mine.json")
		s.followRemedies(r)
		s.equal(s.validateWithoutKeys().stderr, "")
	}
	rekey(colleague+","+own, "it lacks age "+colleague, "run `sops updatekeys remote.yaml`")
	rekey(own, "it still has age "+colleague, "sops rotate --in-place remote.yaml")
}

func TestValidateComparesKeyGroupsAndThresholds(t *testing.T) {
	s := newStory(t)
	identities, recipients := s.key.String(), []string{s.key.Recipient().String()}
	for range 2 {
		key, err := age.GenerateX25519Identity()
		s.check(err)
		identities, recipients = identities+"\n"+key.String(), append(recipients, key.Recipient().String())
	}
	s.setenv("SOPS_AGE_KEY", identities)
	rule := func(text string) {
		names := strings.NewReplacer("$A", recipients[0], "$B", recipients[1], "$C", recipients[2])
		s.write(".sops.yaml", "creation_rules: [{"+names.Replace(text)+"}]")
	}
	s.chart("app", configMap("settings", "a: {{ toJson .Values | sha256sum }}"))
	s.state("app, secrets: [a.yaml]")
	rule("key_groups: [{age: [$A]}, {age: [$B]}]")
	s.write("a.yaml", "password: hunter2-very-secret\n")
	s.tool("sops", "encrypt", "--in-place", "a.yaml")
	for _, c := range [][2]string{
		{"key_groups: [{age: [$B]}, {merge: [{age: [$A]}]}]", ""},
		{"key_groups: [{age: [$A]}, {age: [$B, $C]}]", "group 2: it lacks age " + recipients[2]},
		{"key_groups: [{age: [$A, $C]}, {age: [$B]}]", "group 2: it still has age " + recipients[2]},
		{"key_groups: [{age: [$A]}, {age: [$B]}, {age: [$C]}]", "it takes 2 key groups to open, and the rule asks for 3"},
		{"key_groups: [{age: [$A]}, {age: [$B]}, {age: [$C]}], shamir_threshold: 2", "3 key groups to open, and the rule asks for 2"},
		{"age: [$A, $B, $C]", "a group that the rule does not have: it still has age " + recipients[1]},
		{"key_groups: [{age: [$A]}, {age: [$B, $C]}]", "it takes 1 key group to open, and the rule asks for 2"},
	} {
		rule(c[0])
		r := s.validateWithoutKeys().has(c[1])
		s.equal(r.stderr == "", c[1] == "")
		s.followRemedies(r)
		s.equal(s.validateWithoutKeys().stderr, "")
		s.equal(s.tool("sops", "decrypt", "a.yaml").stdout, "password: hunter2-very-secret\n")
	}
}

func TestValidateFindsEachFilesRule(t *testing.T) {
	s := newStory(t)
	own, colleague := s.key.Recipient().String(), s.newRecipient()
	s.chart("app", configMap("settings", "a: {{ toJson .Values | sha256sum }}"))
	s.write("helmfile.yaml", "environments: {default: {secrets: [top.yaml]}}\n---\nhelmfiles: [team/helmfile.yaml]\n")
	s.write("team/helmfile.yaml", "releases: [{name: app, chart: ../charts/app, secrets: [values/app.yaml]}]\n")
	s.encrypt("top.yaml", "password: hunter2-very-secret")
	s.encrypt("team/values/app.yaml", "password: hunter2-very-secret")

	s.write(".sops.yml", "creation_rules: [{age: "+own+"}]")
	s.validateWithoutKeys().has("rename it to .sops.yaml")
	s.check(os.Rename(filepath.Join(s.dir, ".sops.yml"), filepath.Join(s.dir, ".sops.yaml")))
	s.write("team/.sops.yaml", "creation_rules:\n  - {path_regex: ^values/, age: '"+own+","+colleague+"'}\n  - age: "+own)
	r := s.validateWithoutKeys().has("its rule at team/.sops.yaml:2", "sops --config team/.sops.yaml updatekeys").lacks("top.yaml")
	s.followRemedies(r)
	s.equal(s.validateWithoutKeys().stderr, "")

	for text, want := range map[string]string{
		"creation_rules: [{age: " + colleague + "}]":                   "top.yaml: its recipients differ",
		"creation_rules: [{path_regex: ^other, age: " + own + "}]":     "top.yaml: no rule in .sops.yaml covers it",
		"creation_rules: [{age: " + s.key.String() + "}]":              ".sops.yaml:1: a recipient under age is not a public key",
		"creation_rules: [{shamir_threshold: " + s.key.String() + "}]": ".sops.yaml:1: this rule is not in the form that sops reads",
		"creation_rules: [{path_regex: '*.yaml', age: " + own + "}]":   ".sops.yaml:1: path_regex",
		"creation_rules: [":                                              "are not checked: .sops.yaml:1: invalid YAML",
		"creation_rules: {age: " + own + "}":                             "one list of creation_rules",
		"\ufeffcreation_rules:\r\n- age: >-\r\n    " + own + ",\r\n\r\n": "",
		"creation_rules: [{encrypted_regex: password}]":                  "",
		"stores: {yaml: {indent: 2}}":                                    "",
	} {
		s.write(".sops.yaml", text)
		r := s.validateWithoutKeys().has(want).lacks("AGE-SEC", "app.yaml")
		s.equal(r.stderr == "", want == "")
	}

	s.write("rules.yaml", "creation_rules: [{age: "+own+"}]")
	s.setenv("SOPS_CONFIG", "rules.yaml")
	s.validateWithoutKeys().has("team/values/app.yaml: its recipients differ from its rule at rules.yaml:1").lacks("--config", "top.yaml")
}

func TestValidateAsksNoKeyService(t *testing.T) {
	s := newStory(t)
	vault := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("got a request for %s", r.URL) }))
	defer vault.Close()
	s.chart("app", configMap("settings", "a: {{ toJson .Values | sha256sum }}"))
	s.state("app, secrets: [a.yaml]")
	s.encrypt("a.yaml", "password: hunter2-very-secret")
	s.write(".sops.yaml", "creation_rules: [{pgp: 0123 abcd, hc_vault_transit_uri: '"+vault.URL+"/v1/sops/keys/main'}]")
	s.validateWithoutKeys().has("it lacks pgp 0123ABCD", "it lacks hc_vault "+vault.URL+"/v1/sops/keys/main", "it still has age")
}

func TestValidateLeavesSecretsFromGitToTheirOwnRepository(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "a: {{ toJson .Values | sha256sum }}"))
	s.encrypt("a.yaml", "password: hunter2-very-secret")
	s.write(".sops.yaml", "creation_rules: [{age: "+s.newRecipient()+"}]")
	s.git("init", "--quiet", "--initial-branch", "main")
	s.introduce("someone")
	s.git("add", "--all")
	s.git("commit", "--quiet", "--message", "secrets")
	s.write("helmfile.yaml", strings.ReplaceAll(`
environments: {default: {secrets: ["$FILE"]}}
---
releases: [{name: app, chart: ./charts/app, secrets: ["$FILE"]}]
`, "$FILE", "git::file://"+s.dir+"@a.yaml?ref=main"))
	s.equal(s.validateWithoutKeys().stderr, "")
}
