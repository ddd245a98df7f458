package diff

import (
	"slices"
	"strings"
	"testing"

	"github.com/keelson/keelson/pkg/internal/model"
)

// managedPod was written by Helm, and then edited by others.
const managedPod = `
apiVersion: v1
kind: Pod
metadata:
  labels: {app: web, team: blue}
  finalizers: [example.org/a, example.org/b]
  managedFields:
    - manager: helm
      fieldsV1:
        f:metadata: {f:labels: {.: {}, f:app: {}}, f:finalizers: {.: {}, 'v:"example.org/a"': {}}}
        f:spec:
          f:tolerations: {}
          f:containers:
            'k:{"name":"main"}':
              .: {}
              f:name: {}
              f:resources: {f:limits: {f:cpu: {}}}
              f:ports: {'k:{"containerPort":53,"protocol":"TCP"}': {.: {}, f:containerPort: {}, f:protocol: {}}}
    - manager: kubectl-edit
      fieldsV1:
        f:metadata: {f:labels: {f:team: {}, f:gone: {}}}
        f:spec:
          f:nodeSelector: {}
          f:containers:
            'k:{"name":"gone"}': {f:image: {}}
            'k:{"name":"main"}':
              f:image: {}
              f:ports: {'k:{"containerPort":53,"protocol":"UDP"}': {.: {}, f:containerPort: {}, f:protocol: {}}}
    - {manager: operator, fieldsV1: {f:metadata: {f:finalizers: {'v:"example.org/b"': {}}}}}
    - {manager: no-fields}
spec:
  nodeSelector: {zone: a}
  tolerations: [{key: spot, operator: Equal}]
  containers:
    - name: main
      image: edited
      resources: {limits: {cpu: 500m}}
      ports: [{containerPort: 53, protocol: TCP}, {containerPort: 53, protocol: UDP}]
`

func TestWhoOwnsAField(t *testing.T) {
	live := parse(t, managedPod)
	for pointer, want := range map[string]string{
		"/metadata/labels/app":                    "helm",
		"/metadata/labels/team":                   "kubectl-edit",
		"/metadata/labels":                        "helm kubectl-edit",
		"/metadata/finalizers/0":                  "helm",
		"/metadata/finalizers/1":                  "operator",
		"/spec/containers/0/image":                "kubectl-edit",
		"/spec/containers/0/ports/0":              "helm",
		"/spec/containers/0/ports/1":              "kubectl-edit",
		"/spec/nodeSelector/zone":                 "kubectl-edit", // the map is owned as one value
		"/spec/tolerations/0/key":                 "helm",
		"/spec/containers/0/resources/limits/cpu": "helm",
		"/kind": "",
	} {
		path, found := locate(live, pointerSteps(pointer), false)
		helm, owners := managersOf(live).of(path)
		if helm {
			owners = slices.Insert(owners, 0, "helm")
		}
		if got := strings.Join(owners, " "); got != want || !found {
			t.Errorf("%s (found: %t) is owned by %q, want %q", pointer, found, got, want)
		}
	}
}

// appliedPod is what Helm applied to make managedPod.
const appliedPod = `
apiVersion: v1
kind: Pod
metadata: {labels: {app: web}, finalizers: [example.org/a]}
spec:
  tolerations: [{key: spot}]
  containers: [{name: main, image: chart, resources: {limits: {cpu: 0.5}}, ports: [{containerPort: 53}]}]
`

func editedPaths(c *Comparison) (paths []string) {
	for _, edit := range c.Edits {
		paths = append(paths, edit.Path.String()+" by "+strings.Join(edit.Managers, ", "))
	}
	return paths
}

func TestTheFieldsOfAManagerCanBeIgnored(t *testing.T) {
	applied := parse(t, appliedPod)
	for manager, want := range map[string][]string{
		"operator":     {"spec.containers[main].image by kubectl-edit"},
		"kubectl-edit": nil,
	} {
		c, err := Compare(Input{
			Applied: []map[string]any{applied}, Desired: applied, Live: parse(t, managedPod),
			Ignore: []model.IgnoreRule{{ManagedFieldsManagers: []string{manager}}},
		})
		equal(t, err, nil)
		equal(t, editedPaths(c), want)
	}
}

func TestAReplacementLosesWhatOthersAdded(t *testing.T) {
	applied := parse(t, appliedPod)
	c, err := Compare(Input{Applied: []map[string]any{applied}, Desired: applied, Live: parse(t, managedPod)})
	equal(t, err, nil)
	equal(t, c.Replacement(), applied)
	equal(t, editedPaths(c), []string{
		"metadata.labels.team by kubectl-edit",
		"spec.containers[main].image by kubectl-edit",
		"spec.containers[main].ports[53/UDP] by kubectl-edit",
		"spec.nodeSelector by kubectl-edit",
	})
}

// BenchmarkCompareUnchanged times an object that differs from its manifest only by what the server does to it.
func BenchmarkCompareUnchanged(b *testing.B) {
	live := parse(b, managedPod)
	same := WithoutServerFields(live)
	for name, applied := range map[string]map[string]any{
		"as stored":         same,
		"respelt quantity":  parse(b, strings.Replace(managedPod, "cpu: 500m", "cpu: 0.5", 1)),
		"default in a list": parse(b, strings.Replace(managedPod, ", operator: Equal", "", 1)),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				c, err := Compare(Input{Applied: []map[string]any{applied}, Desired: applied, Live: live})
				if err != nil || len(c.Edits) > 0 {
					b.Fatal(c, err)
				}
			}
		})
	}
}
