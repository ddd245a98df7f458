package cli

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

func TestInitWritesAValidStateWithNoKubeconfig(t *testing.T) {
	inEmptyFolder(t)
	run(t, []string{"init"}, exitDone, "Wrote keelson.yaml", "no current context", "my-cluster")
	run(t, []string{"validate"}, exitDone, "1 release on 1 cluster")
	run(t, []string{"init", "my plätform"}, exitDone, "keelson diff -f 'my plätform'")
	run(t, []string{"template", "-f", "my plätform"}, exitDone, "Hello from my-cluster")
}

func TestInitTakesTheCurrentContext(t *testing.T) {
	inEmptyFolder(t)
	writeFile(t, os.Getenv("KUBECONFIG"), "{apiVersion: v1, kind: Config, current-context: kind-test}\n")
	run(t, []string{"init"}, exitDone, `Cluster kind-test is the context "kind-test"`)
	wantCandidates(t, "list --cluster ", "kind-test")
}

func TestInitNamesClustersAfterAnyContext(t *testing.T) {
	inEmptyFolder(t)
	args := []string{"init", "--name", "true"}
	for _, context := range []string{"arn:aws:eks:eu-west-1:1:cluster/prod", "other/Prod", "admin@edge: #1", "no", "1.10", "..", "日本"} {
		args = append(args, "--context", context)
	}
	run(t, args, exitDone, `Cluster prod is the context "arn:aws:eks:eu-west-1:1:cluster/prod"`)
	run(t, []string{"validate"}, exitDone, "7 releases on 7 clusters")
	wantCandidates(t, "list --cluster ", "1.10 Prod-2 admin-edge-1 cluster cluster-2 no prod")
}

func TestInitReplacesAndHidesNothing(t *testing.T) {
	for path, said := range map[string]string{
		"keelson.yaml": "has a state already", "keelson.yaml.gotmpl": "has a state already", "helmfile.yaml": "has a state already",
		"values/hello.yaml.gotmpl": "exists, so nothing was written",
		"values":                   "no file was kept",
	} {
		inEmptyFolder(t)
		writeFile(t, path, "# mine\n")
		run(t, []string{"init"}, exitError, said)
		if text, _ := os.ReadFile(path); string(text) != "# mine\n" {
			t.Errorf("%s now holds %q", path, text)
		}
		if _, err := os.Stat("charts/hello/Chart.yaml"); err == nil {
			t.Errorf("beside %s, a part of the sample was written", path)
		}
	}
}

func TestInitAndSchemaRefuseBadUsage(t *testing.T) {
	inEmptyFolder(t)
	for line, said := range map[string]string{
		"init a b":                                   "at most one folder",
		"init --name a/b":                            "cannot label releases",
		"init --cluster prod":                        "--context",
		"init --kubeconfig k":                        "set KUBECONFIG",
		"init -f other.yaml":                         "reads no state",
		"init --context=":                            "--context is empty",
		"init --context a --context a":               "given twice",
		"init --age x":                               "not an age public key",
		"init --ci jenkins":                          "github, gitlab, gitea",
		"import --age x --show-secrets":              "choose one",
		"import web":                                 "-l name=web",
		"init --show-secrets":                        "add --from-cluster",
		"init --from-cluster":                        "no current context",
		"init --from-cluster --namespace=":           "--namespace is empty",
		"init --from-cluster --age=":                 "--age is empty",
		"init --from-cluster --age x --show-secrets": "choose one",
		"init --from-cluster --context a --age x":    "not an age public key",
		"schema --env prod":                          "reads no state",
	} {
		run(t, strings.Fields(line), exitUsage, said)
	}
	if entries, _ := os.ReadDir("."); len(entries) > 0 {
		t.Errorf("%s was written", entries[0].Name())
	}
}

func TestSchemaPrintsOneDocument(t *testing.T) {
	inEmptyFolder(t)
	var schema struct{ Properties map[string]json.RawMessage }
	printed := run(t, []string{"schema"}, exitDone, `"$schema"`)
	if err := json.Unmarshal([]byte(printed), &schema); err != nil || schema.Properties["releases"] == nil {
		t.Errorf("got %v and %v", schema, err)
	}
}
