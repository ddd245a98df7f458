package cli

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// wantCandidates completes the last word of the line, which is empty after a space.
func wantCandidates(t *testing.T, line, want string) {
	t.Helper()
	lines := strings.Fields(run(t, append([]string{"__complete"}, strings.Split(line, " ")...), exitDone, "ShellCompDirectiveNoFileComp"))
	if got := strings.Join(lines[:len(lines)-1], " "); got != want {
		t.Errorf("%q offers %q, not %q", line, got, want)
	}
}

const twoClusters = `
clusters:
  alpha: {labels: {tier: test}}
  beta: {labels: {tier: live}}
environments:
  test: {clusters: [alpha]}
  live: {clusters: [beta]}
releases:
  - {name: web, namespace: front, chart: ./app, labels: {team: blue, odd: "$(date)"}}
  - {name: db, namespace: back, chart: ./app, clusters: [beta]}
`

func TestCompletionKnowsTheStatesNames(t *testing.T) {
	inEmptyFolder(t)
	wantCandidates(t, "diff --env ", "")
	writeFile(t, "keelson.yaml", twoClusters)
	writeFile(t, "other/keelson.yaml", "environments: {default: {}, far: {}}\nreleases: [{name: old, chart: ./app}]\n")
	for line, want := range map[string]string{
		"diff --env ":                         "live test",
		"diff --environment=t":                "test",
		"claims list -e test -e ":             "live test",
		"diff -f other -e ":                   "default far",
		"diff -f other -l name=":              "name=old",
		"diff --cluster ":                     "alpha beta",
		"diff --cluster alpha --cluster ":     "alpha beta",
		"diff -e live --cluster ":             "beta",
		"diff --cluster tier=":                "tier=live tier=test",
		"diff -l ":                            "chart= name= namespace= odd= team=",
		"diff -l name=":                       "name=db name=web",
		"diff -l name=db -l name=w":           "name=web",
		"diff -l odd=":                        "",
		"diff --cluster alpha -l name=":       "name=web",
		"diff -l team=blue,name!=":            "team=blue,name!=db team=blue,name!=web",
		"diff -e nowhere -l name=":            "",
		"diff ":                               "",
		"explain ":                            "db web",
		"explain b":                           "back/db beta/back/db beta/front/web",
		"explain db ":                         "",
		"apply --allow-delete=":               "alpha/front/web beta/back/db beta/front/web",
		"apply -l name=db --overwrite-drift=": "beta/back/db",
		"sync --take-ownership=a":             "alpha/front/web",
		"destroy --steal-claims=x,beta/b":     "x,beta/back/db",
		"apply -e test --prune=":              "alpha/front/*",
	} {
		wantCandidates(t, line, want)
	}
	writeFile(t, "keelson.yaml", twoClusters+"  - {name: half, namespce: written}\n")
	wantCandidates(t, "diff -l name=", "name=db name=web")
}

func TestCompletionNeedsNoKey(t *testing.T) {
	estate, err := filepath.Abs("../../keelson.yaml")
	if err != nil {
		t.Fatal(err)
	}
	inEmptyFolder(t)
	t.Setenv("KEELSON_FILE", estate)
	wantCandidates(t, "diff -e de", "demo development")
	wantCandidates(t, "diff -l name=git", "name=gitea")

	t.Setenv("KEELSON_FILE", "")
	writeFile(t, "keelson.yaml.gotmpl",
		"environments:\n  default: {secrets: ['"+filepath.Join(filepath.Dir(estate), "environments/demo/secrets.sops.yaml")+"']}\n---\n"+
			"releases: [{name: app, chart: ./app, values: [{{ toJson .Values }}]}]\n")
	wantCandidates(t, "explain ", "app")
	run(t, []string{"template"}, exitError, "secrets.sops.yaml")
}

func TestCompletionRunsNoProgram(t *testing.T) {
	const hooks = "hooks: [{events: [prepare, cleanup], command: touch, args: [ran]}]\n"
	for name, text := range map[string]string{
		"keelson.yaml":        hooks + twoClusters,
		"keelson.yaml.gotmpl": `# {{ exec "touch" (list "ran") }}` + twoClusters,
	} {
		inEmptyFolder(t)
		writeFile(t, name, text)
		writeFile(t, "app/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}\n")
		lines := []string{"apply --env ", "apply --no-exec=false --cluster ", "apply -l name=", "explain ", "apply --allow-delete="}
		for _, line := range lines {
			run(t, append([]string{"__complete"}, strings.Split(line, " ")...), exitDone)
		}
		if _, err := os.Stat("ran"); err == nil {
			t.Errorf("completion ran the program of %s", name)
		}
		run(t, []string{"template"}, exitDone)
		if _, err := os.Stat("ran"); err != nil {
			t.Errorf("%s has no program that a command would run: %v", name, err)
		}
	}
}

func TestCompletionFetchesNothing(t *testing.T) {
	inEmptyFolder(t)
	var asked atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(true)
		http.NotFound(w, r)
	}))
	defer server.Close()
	writeFile(t, "keelson.yaml",
		"helmfiles: ['git::"+server.URL+"/states.git@helmfile.yaml?ref=main']\nreleases: [{name: near, chart: ./app}]\n")
	wantCandidates(t, "diff -l name=", "name=near")
	if asked.Load() {
		t.Error("completion made a request")
	}
	run(t, []string{"list"}, exitError)
	if !asked.Load() {
		t.Error("the state has nothing that a command would fetch")
	}
}
