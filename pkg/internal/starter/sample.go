package starter

const sampleReleases = `
helmDefaults:
  helmVersion: 4 # charts render as they do with Helm 4

# repositories:
#   - {name: example, url: "https://charts.example.org"}

releases:
  - name: hello
    namespace: hello
    chart: ./charts/hello # or example/NAME, with a version
    values: [values/hello.yaml.gotmpl]
`

const sampleTemplate = `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  greeting: {{ .Values.greeting | quote }}
`

// Sample returns a state with one release. Its chart is local and runs no image, so that it
// applies on any cluster, with no network.
func Sample(head Head) []File {
	return []File{
		{Path: "charts/hello/Chart.yaml", Text: []byte("apiVersion: v2\nname: hello\nversion: 0.1.0\n")},
		{Path: "charts/hello/values.yaml", Text: []byte("greeting: Hello\n")},
		{Path: "charts/hello/templates/configmap.yaml", Text: []byte(sampleTemplate)},
		{Path: "values/hello.yaml.gotmpl", Text: []byte("greeting: Hello from {{ .Cluster.Name }}\n")},
		{Path: StateFile, Text: []byte(head.text().String() + sampleReleases)},
	}
}
