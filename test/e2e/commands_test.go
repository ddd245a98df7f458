package e2e

import (
	"strings"
	"testing"
)

func TestListPrintsATableOrHelmfilesJSON(t *testing.T) {
	s := newStory(t)
	s.unsetVariables("KUBECONFIG")
	s.write("keelson.yaml", `
clusters: {alpha: {}}
environments: {test: {clusters: [alpha]}}
repositories: [{name: main, url: "https://charts.invalid"}]
releases:
  - {name: web, namespace: front, chart: main/nginx, version: 1.10, labels: {team: blue}}
  - {name: old, namespace: back, chart: ./old, installed: false}
`)
	s.equal(s.ok("list").squeezed().stdout, `NAME NAMESPACE CLUSTER ENVIRONMENT INSTALLED CHART VERSION LABELS
old back alpha test false ./old
web front alpha test true main/nginx 1.10 team:blue`)
	var listed []map[string]any
	s.ok("list", "-o", "json", "-l", "team=blue").decode(&listed)
	s.equal(listed, []map[string]any{{
		"name": "web", "namespace": "front", "enabled": true, "installed": true, "labels": "chart:nginx,name:web,namespace:front,team:blue",
		"chart": "main/nginx", "version": "1.10", "environment": "test", "cluster": "alpha",
	}})
}

func TestValidateNeedsNoClusterAndNoKey(t *testing.T) {
	s := newStory(t)
	s.chart("app", secret("login", `password: {{ required "set a password" .Values.password }}, token: {{ .Values.token }}`))
	s.encrypt("live.sops.yaml", "token: a-live-token\n")
	s.encrypt("app.sops.yaml", "password: a-password\n")
	s.write("values.yaml.gotmpl", "token: {{ .Values.token }}\n")
	s.write("keelson.yaml", `
clusters: {alpha: {}, beta: {}}
environments:
  default: {clusters: [alpha], values: [{token: none}]}
  live: {clusters: [beta], secrets: [live.sops.yaml]}
releases:
  - {name: app, namespace: $NS, chart: ./charts/app, values: [values.yaml.gotmpl], secrets: [app.sops.yaml]}
`)
	s.encrypt("misspelt.sops.yaml", "tokne: a-live-token\n")
	s.unsetVariables("KUBECONFIG")
	s.unsetVariables("SOPS_AGE_KEY")
	s.equal(s.ok("validate").has("keelson.yaml is valid: 2 releases on 2 clusters in 2 environments.").stderr, "")

	s.replace("keelson.yaml", "live.sops.yaml", "misspelt.sops.yaml")
	s.fails("validate").has("beta/$NS/app", "values.yaml.gotmpl:1:", `"token"`)
	s.ok("validate", "-e", "default")
	s.replace("keelson.yaml", ", secrets: [app.sops.yaml]", "")
	s.fails("validate", "-e", "default").has("set a password")

	s.twoEnvironments()
	s.replace("keelson.yaml", "clusters:\n", "clusters:\n  spare: {}\n")
	s.ok("validate").has("keelson.yaml:2: cluster spare is in no environment")
}

func TestVersionAndCompletionNeedNoState(t *testing.T) {
	s := newStory(t)
	s.ok("version").has("keelson ", "Helm v3.", " and v4.", "SOPS v3.")
	var version struct{ Keelson, Helm, Helm4, SOPS, Go string }
	s.ok("version", "-o", "json").decode(&version)
	s.ok("version").has(version.Keelson + " (Helm " + version.Helm + " and " + version.Helm4 + ", SOPS " + version.SOPS + ", " + version.Go)
	s.ok("--version").has(version.Keelson)
	marks := map[string]string{
		"bash":       "__start_keelson",
		"zsh":        "#compdef keelson",
		"fish":       "complete -c keelson",
		"powershell": "Register-ArgumentCompleter",
	}
	for shell, mark := range marks {
		s.ok("completion", shell).has(mark)
	}
	s.ok("__complete", "list", "--output", "").has("text\njson\n")
}

func TestBadUsageAndNoMatchExitThree(t *testing.T) {
	s := newStory(t)
	s.twoEnvironments()
	for line, said := range map[string]string{
		"lsit":                         "list",
		"list --selecter a=b":          `did you mean "--selector"?`,
		"list web":                     "-l name=web",
		"list -o yaml":                 "choose from text, json",
		"list --env=":                  "--env is empty",
		"list -e tset":                 `did you mean "test"?`,
		"list --cluster alhpa":         `did you mean "alpha"?`,
		"list --cluster beta -e test":  "cluster beta is not in environment test",
		"list -l web":                  "write key=value",
		"list -l name=wbe":             `did you mean "name=web"?`,
		"template -l name=git -e test": "no release in environment test matches -l name=git",
		"template --kube-version new":  "such as 1.34.0",
		"template --validate --kube-version 1.0.0": "kube-version",
		"validate -l name=none":                    "no release",
		"deps -l name=none":                        "no release",
		"apply -l name=none":                       "no release",
		"explain":                                  "takes a release",
		"completion":                               "choose from bash",
		"completion tcsh":                          "choose from bash",
	} {
		s.equal(s.run(strings.Fields(line)...).exits(3).has(said).stdout, "")
	}
}

func TestVariablesChooseTheFileAndTheEnvironment(t *testing.T) {
	s := newStory(t)
	s.twoEnvironments()
	s.write("other/keelson.yaml", "clusters: {alpha: {}}\nreleases: [{name: other, chart: ../charts/app}]\n")
	s.setenv("KEELSON_FILE", "other/keelson.yaml")
	s.selects("alpha/other")
	s.ok("template")
	s.setenv("KEELSON_ENVIRONMENT", "live")
	s.selects("beta/db", "-f", ".", "-l", "name=db")
	s.selects("alpha/db", "-f", "keelson.yaml", "-l", "name=db", "-e", "test")
}
