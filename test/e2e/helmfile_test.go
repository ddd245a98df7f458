package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

// The Helmfile stories run the real helmfile and Keelson on one tree. The chart ./echo renders all
// that a release is given, so that equal objects mean equal final values.

const echoTemplate = `apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
data:
  chart: {{ .Chart.Name }}-{{ .Chart.Version }}
  values: {{ toJson .Values | quote }}
  apis: "{{ .Capabilities.APIVersions.Has "one/v1" }} {{ .Capabilities.APIVersions.Has "two/v1" }}"
`

var fileHeader = regexp.MustCompile(`(?m)^-- (\S+) --\n`)

// newHelmfileStory writes a tree in which each file follows a line "-- path --". A file named
// *.sops.yaml is encrypted, $ECHO is the path of the echo chart, and ' stands for itself while ´ is a backtick.
func newHelmfileStory(t *testing.T, tree string) *story {
	t.Helper()
	s := newStory(t)
	s.unsetVariables("KEELSON_CHART_MIRROR")
	s.echoChart("echo")
	s.writeTree(tree)
	return s
}

func (s *story) echoChart(dir string) {
	s.write(dir+"/Chart.yaml", "apiVersion: v2\nname: "+filepath.Base(dir)+"\nversion: 1.0.0\n")
	s.write(dir+"/templates/echo.yaml", echoTemplate)
}

func (s *story) writeTree(tree string) {
	s.t.Helper()
	tree = strings.NewReplacer("$ECHO", filepath.Join(s.dir, "echo"), "´", "`").Replace(tree)
	texts := fileHeader.Split(tree, -1)
	for i, header := range fileHeader.FindAllStringSubmatch(tree, -1) {
		if path := header[1]; strings.HasSuffix(path, ".sops.yaml") {
			s.encrypt(path, texts[i+1])
			s.useSecretsPlugin()
		} else {
			s.write(path, texts[i+1])
		}
	}
}

// useSecretsPlugin gives Helm a stand-in for helm-secrets, which has the real sops decrypt.
func (s *story) useSecretsPlugin() {
	s.write(".plugins/secrets/plugin.yaml", "name: secrets\nversion: 4.6.0\ncommand: "+tool(s.t, "sops")+"\n")
	s.setenv("HELM_PLUGINS", filepath.Join(s.dir, ".plugins"))
}

// listing returns Helmfile's fields of each release, sorted.
func (r *result) listing() (rows []string) {
	r.s.t.Helper()
	var releases []struct {
		Name, Namespace, Labels, Chart, Version string
		Enabled, Installed                      bool
	}
	r.exits(0).decode(&releases)
	for _, release := range releases {
		rows = append(rows, fmt.Sprintf("%+v", release))
	}
	slices.Sort(rows)
	return rows
}

type echoed struct {
	Metadata struct{ Name, Namespace string }
	Data     struct{ Chart, Values, APIs string }
}

// echoes returns the rendered objects in the order in which they were printed.
func (r *result) echoes() (objects []echoed) {
	r.s.t.Helper()
	for document := range strings.SplitSeq("\n"+r.exits(0).stdout, "\n---\n") {
		var object echoed
		r.s.check(yaml.Unmarshal([]byte(document), &object))
		if object.Metadata.Name != "" {
			objects = append(objects, object)
		}
	}
	return objects
}

func (e echoed) String() string {
	return e.Metadata.Namespace + "/" + e.Metadata.Name + " " + e.Data.Values
}

func sortedEchoes(r *result) []echoed {
	r.s.t.Helper()
	return slices.SortedFunc(slices.Values(r.echoes()), func(a, b echoed) int { return strings.Compare(a.String(), b.String()) })
}

// spell gives "namespace/name values" for each object, without the quotes of JSON.
func spell(objects []echoed) string {
	var lines []string
	for _, object := range objects {
		lines = append(lines, strings.ReplaceAll(object.String(), `"`, ""))
	}
	return strings.Join(lines, "; ")
}

func (s *story) theirRender(args ...string) []echoed {
	s.t.Helper()
	return sortedEchoes(s.helmfile(append(args, "template", "--skip-deps")...))
}

func (s *story) ourRender(args ...string) []echoed {
	s.t.Helper()
	return sortedEchoes(s.run(append(args, "template", "--show-secrets")...))
}

// agree checks that both programs list and render the same, and that it is what the story means.
func (s *story) agree(want string, args ...string) {
	s.t.Helper()
	theirs := s.helmfile(append(args, "list", "--skip-charts", "--output", "json")...)
	ours := s.run(append(args, "list", "--output", "json")...)
	if diff := cmp.Diff(theirs.listing(), ours.listing()); diff != "" {
		s.t.Fatalf("list %v (-helmfile +keelson):\n%s", args, diff)
	}
	s.renderAlike(want, args...)
}

func (s *story) renderAlike(want string, args ...string) {
	s.t.Helper()
	rendered := s.ourRender(args...)
	if diff := cmp.Diff(s.theirRender(args...), rendered); diff != "" {
		s.t.Fatalf("template %v (-helmfile +keelson):\n%s", args, diff)
	}
	s.equal(spell(rendered), want)
}

// bothExit checks the exit code of both, and returns Keelson's result.
func (s *story) bothExit(code int, args ...string) *result {
	s.t.Helper()
	s.helmfile(args...).exits(code)
	return s.run(args...).exits(code)
}

// built returns the first document of build's output.
func (r *result) built() (state struct {
	Releases       []map[string]any
	RenderedValues map[string]any
},
) {
	r.s.t.Helper()
	r.s.check(yaml.Unmarshal([]byte(r.exits(0).stdout), &state))
	return state
}

func asJSON(value any) string {
	text, _ := json.Marshal(value) // it was read from YAML
	return string(text)
}
