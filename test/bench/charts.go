package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"
)

const (
	generatedCharts   = 10
	generatedVersion  = "1.0.0"
	generatedPrevious = "0.9.0"
)

// generatedChart has 21 objects, built through named templates as published charts are.
// A new version changes a label of each, and the images.
func generatedChart(name, version string) map[string]string {
	return map[string]string{
		"Chart.yaml":  "apiVersion: v2\nname: " + name + "\nversion: " + version + "\n",
		"values.yaml": "replicas: 1\nparts: [api, worker, cache, gateway]\nresources: {requests: {cpu: 10m, memory: 16Mi}}\n",
		"templates/_helpers.tpl": `{{ define "metadata" }}
metadata:
  name: {{ .root.Release.Name }}-{{ .part }}
  labels: {{ dict "app" .root.Release.Name "part" .part "chart" (print .root.Chart.Name "-" .root.Chart.Version) | toYaml | nindent 4 }}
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
      containers: [{name: main, image: "{{ . }}:{{ $.Chart.Version }}", resources: {{ $.Values.resources | toJson }} }]
{{- end }}`,
	}
}

// tinyChart has two objects that no controller acts on, so that thousands of releases are cheap to install.
func tinyChart() map[string]string {
	return map[string]string{
		"Chart.yaml":  "apiVersion: v2\nname: tiny\nversion: " + generatedVersion + "\n",
		"values.yaml": "cluster: none\n",
		"templates/objects.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }} }
data: {settings: {{ .Values | toYaml | quote }} }
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ .Release.Name }} }`,
	}
}

// release is an entry of a state's releases. A user's file may give it any key.
type release = map[string]any

// catalog is the estate's releases, and the version that each chart is upgraded from.
type catalog struct {
	releases []release
	// previous is keyed as a release names its chart.
	previous map[string]string
}

// publishCharts fills the repository. The catalog has the given charts, or else the generated ones.
func (b *bench) publishCharts() {
	b.publish("tiny", tinyChart())
	b.catalog = catalog{previous: map[string]string{}}
	for i := range generatedCharts {
		name := fmt.Sprint("app", i)
		b.publish(name, generatedChart(name, generatedPrevious))
		b.publish(name, generatedChart(name, generatedVersion))
		b.catalog.previous["up/"+name] = generatedPrevious
		b.catalog.releases = append(b.catalog.releases,
			release{"name": name, "namespace": name, "chart": "up/" + name, "version": generatedVersion})
	}
	if b.charts != "" {
		b.catalog = b.publishGiven()
	}
	b.helm("repo", "index", b.path("charts"))
}

func (b *bench) publish(name string, files map[string]string) {
	for file, text := range files {
		b.write(b.path("sources", name, file), text)
	}
	b.helm("package", b.path("sources", name), "--destination", b.path("charts"))
}

func (b *bench) publishGiven() catalog {
	given := catalog{previous: map[string]string{}}
	for _, chart := range b.publishArchives(b.charts) {
		given.releases = append(given.releases, release{
			"name": chart.Name, "namespace": chart.Name, "chart": "up/" + chart.Name, "version": chart.Version,
			"values": []string{"values/" + chart.Name + ".yaml"}, "missingFileHandler": "Debug",
		})
	}
	if len(given.releases) == 0 {
		b.check(fmt.Errorf("%s holds no .tgz; package the charts with helm package", b.charts))
	}
	for _, chart := range b.publishArchives(filepath.Join(b.charts, "previous")) {
		given.previous["up/"+chart.Name] = chart.Version
	}
	file := filepath.Join(b.charts, "releases.yaml")
	if text, err := os.ReadFile(file); !os.IsNotExist(err) {
		var own struct{ Releases []release }
		b.check(err)
		if err := yaml.UnmarshalStrict(text, &own); err != nil {
			b.check(fmt.Errorf("%s: %w", file, err))
		} else if len(own.Releases) == 0 {
			b.check(fmt.Errorf("%s has no releases; list them under releases, or remove the file", file))
		}
		given.releases = own.Releases
	}
	return given
}

type chartVersion struct{ Name, Version string }

func (b *bench) publishArchives(dir string) (charts []chartVersion) {
	archives, err := filepath.Glob(filepath.Join(dir, "*.tgz"))
	b.check(err)
	for _, archive := range archives {
		var chart chartVersion
		b.check(yaml.Unmarshal([]byte(b.helm("show", "chart", archive)), &chart))
		content, err := os.ReadFile(archive)
		b.check(err)
		b.write(b.path("charts", filepath.Base(archive)), string(content))
		charts = append(charts, chart)
	}
	return charts
}

// publishLargeIndex serves the generated charts from an index of 25 MB, and returns its address.
func (b *bench) publishLargeIndex() string {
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
	return b.repository.URL + "/large"
}

func (b *bench) helm(args ...string) string {
	return b.output(b.root, b.environment("setup"), append([]string{b.path("bin", "helm")}, args...)...)
}
