package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func clusters() []string {
	return []string{"infra-test", "development", "demo", "production", "devops"}
}

const generatedCharts = 10

// generatedChart has 21 objects, built through named templates as published charts are.
func generatedChart(name string) map[string]string {
	return map[string]string{
		"Chart.yaml":  "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\n",
		"values.yaml": "replicas: 1\nparts: [api, worker, cache, gateway]\nresources: {requests: {cpu: 10m, memory: 16Mi}}\n",
		"templates/_helpers.tpl": `{{ define "metadata" }}
metadata:
  name: {{ .root.Release.Name }}-{{ .part }}
  labels: {{ dict "app" .root.Release.Name "part" .part "chart" .root.Chart.Name | toYaml | nindent 4 }}
{{ end }}`,
		"templates/dashboard.yaml": `apiVersion: v1
kind: ConfigMap
{{ include "metadata" (dict "root" . "part" "dashboard") }}
data:
  panels: |
{{- range until 400 }}
    {"id": {{ . }}, "title": "Panel {{ . }}", "query": "sum(rate(requests_total{shard='{{ . }}'}[5m]))"}
{{- end }}`,
		"templates/parts.yaml": `{{- range .Values.parts }}{{ $metadata := include "metadata" (dict "root" $ "part" .) }}
---
apiVersion: v1
kind: ServiceAccount{{ $metadata }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role{{ $metadata }}
rules: [{apiGroups: [""], resources: [configmaps, pods], verbs: [get, list, watch]}]
---
apiVersion: v1
kind: ConfigMap{{ $metadata }}
data: {settings: {{ $.Values | toYaml | quote }} }
---
apiVersion: v1
kind: Service{{ $metadata }}
spec: {clusterIP: None, selector: {part: {{ . }} }, ports: [{port: 80}]}
---
apiVersion: apps/v1
kind: Deployment{{ $metadata }}
spec:
  replicas: {{ $.Values.replicas }}
  selector: {matchLabels: {app: {{ $.Release.Name }}, part: {{ . }} }}
  template:
    metadata: {labels: {app: {{ $.Release.Name }}, part: {{ . }} }}
    spec:
      containers: [{name: main, image: "{{ . }}:1", resources: {{ $.Values.resources | toJson }} }]
{{- end }}`,
	}
}

// packageCharts serves the generated charts, and the given ones. It returns the releases of the estate.
func (b *bench) packageCharts(given string) string {
	releases := "releases:\n"
	for i := range generatedCharts {
		name := fmt.Sprint("app", i)
		for file, text := range generatedChart(name) {
			b.write(b.path("sources", name, file), text)
		}
		b.output(b.work, b.env, b.path("helm"), "package", b.path("sources", name), "--destination", b.path("charts"))
		releases += fmt.Sprintf("  - {name: %[1]s, namespace: %[1]s, chart: up/%[1]s, version: 1.0.0}\n", name)
	}
	if given != "" {
		b.check(os.CopyFS(b.path("estate"), os.DirFS(given)))
		releases = b.givenReleases(given)
	}
	b.output(b.work, b.env, b.path("helm"), "repo", "index", b.path("charts"))
	return releases
}

func (b *bench) givenReleases(given string) string {
	archives, _ := filepath.Glob(b.path("estate", "*.tgz")) // the pattern is valid
	if len(archives) == 0 {
		b.check(fmt.Errorf("%s holds no .tgz; package the charts with helm package", given))
	}
	releases := "releases:\n"
	for _, archive := range archives {
		var name, version string
		for line := range strings.Lines(b.output(b.work, b.env, b.path("helm"), "show", "chart", archive)) {
			_, _ = fmt.Sscanf(line, "name: %s", &name) // most lines are neither
			_, _ = fmt.Sscanf(line, "version: %s", &version)
		}
		b.check(os.Rename(archive, b.path("charts", filepath.Base(archive))))
		releases += fmt.Sprintf("  - {name: %[1]s, namespace: %[1]s, chart: up/%[1]s, version: %[2]s, "+
			"values: [values/%[1]s.yaml], missingFileHandler: Debug}\n", name, version)
	}
	if own, err := os.ReadFile(b.path("estate", "releases.yaml")); err == nil {
		return string(own)
	}
	return releases
}

// writeEstate writes the same releases as a Helmfile state with an environment for each
// cluster, and as a state with clusters. Both are committed, for --changed-since.
func (b *bench) writeEstate(given string) {
	shared := "repositories: [{name: up, url: " + b.repository.URL + "}]\n" + b.packageCharts(given)
	var environments, named string
	for _, cluster := range clusters() {
		environments += fmt.Sprintf("  %[1]s: {kubeContext: %[1]s}\n", cluster)
		named += "  " + cluster + ": {}\n"
	}
	b.write(b.path("estate", "helmfile.yaml"), "environments:\n"+environments+"---\n"+shared)
	b.write(b.path("estate", "keelson.yaml"), "clusters:\n"+named+"helmDefaults: {wait: false}\n"+shared)
	commands := []string{
		"init --quiet", "add --all", "-c user.name=bench -c user.email=bench@example.org commit --quiet --message Estate",
	}
	for _, args := range commands {
		b.output(b.path("estate"), b.env, append([]string{"git"}, strings.Fields(args)...)...)
	}
}

// changeOneValue sets a value on the last release in both states, and returns how to undo that.
func (b *bench) changeOneValue() (undo func()) {
	for _, file := range []string{"helmfile.yaml", "keelson.yaml"} {
		text, err := os.ReadFile(b.path("estate", file))
		b.check(err)
		state, isFlow := strings.CutSuffix(strings.TrimSpace(string(text)), "}")
		if !isFlow {
			b.check(fmt.Errorf("the last release in releases.yaml must be written on one line, in braces"))
		}
		b.write(b.path("estate", file), state+", set: [{name: replicas, value: 2}]}\n")
	}
	return func() { b.output(b.path("estate"), b.env, "git", "checkout", "--quiet", ".") }
}

// writeFleet writes a state of generated charts on clusters that share the sandbox's servers.
func (b *bench) writeFleet(name string, size int, local bool) string {
	text := "name: " + name + "\nrepositories: [{name: up, url: " + b.repository.URL + "}]\nhelmDefaults: {wait: false}\nclusters:\n"
	for i := range size {
		text += fmt.Sprintf("  c%d: {context: %s}\n", i, clusters()[i%len(clusters())])
	}
	text += "releases:\n"
	for i := range generatedCharts {
		chart := fmt.Sprint("up/app", i)
		if local {
			chart = b.path("sources", fmt.Sprint("app", i))
		}
		text += fmt.Sprintf("  - {name: app%d, namespace: '%s-{{ .Cluster.Name }}', chart: %q, version: 1.0.0, values: [{replicas: 0}]}\n",
			i, name, chart)
	}
	b.write(b.path(name, "keelson.yaml"), text)
	return b.path(name)
}

// writeLargeIndex serves the generated charts from an index of 25 MB, and returns a state that uses it.
func (b *bench) writeLargeIndex() string {
	own, err := os.ReadFile(b.path("charts", "index.yaml"))
	b.check(err)
	var filler strings.Builder
	for chart := 0; filler.Len() < 25<<20; chart++ {
		fmt.Fprintf(&filler, "  filler%d:\n", chart)
		for version := range 200 {
			fmt.Fprintf(&filler,
				"  - apiVersion: v2\n    description: %s\n    digest: %064d\n    name: filler%d\n"+
					"    urls:\n    - filler.tgz\n    version: 1.%d.0\n",
				strings.Repeat("A chart that nobody uses. ", 10), version, chart, version)
		}
	}
	index := strings.NewReplacer("entries:\n", "entries:\n"+filler.String(), "    - app", "    - ../app").Replace(string(own))
	b.write(b.path("charts", "large", "index.yaml"), index)
	dir := b.writeFleet("index", len(clusters()), false)
	state, err := os.ReadFile(filepath.Join(dir, "keelson.yaml"))
	b.check(err)
	b.write(filepath.Join(dir, "keelson.yaml"), strings.Replace(string(state), b.repository.URL, b.repository.URL+"/large", 1))
	return dir
}
