package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Masterminds/semver/v3"
	gocmp "github.com/google/go-cmp/cmp"
	"helm.sh/helm/v3/pkg/chart/loader"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
)

// TestChartsAgreeWithHelm takes each chart in the folder KEELSON_CHARTS through its life, with Helm on one
// cluster and Keelson on another. The charts go one at a time, since they may share names that have no namespace.
// KEELSON_HELM_VERSION says which Helm, 3 or 4, and KEELSON_HELM_FLAGS has more flags for its installs and upgrades.
func TestChartsAgreeWithHelm(t *testing.T) {
	t.Parallel()
	dir := os.Getenv("KEELSON_CHARTS")
	if dir == "" {
		dir = sampleCharts(t)
	}
	helmVersion := cmp.Or(os.Getenv("KEELSON_HELM_VERSION"), "3")
	charts := findCharts(t, dir)
	clusters := ownSandbox(t, "--clusters", "alpha,beta")
	for _, name := range slices.Sorted(maps.Keys(charts)) {
		t.Run(name, func(t *testing.T) {
			trial := newChartTrial(newStoryOn(t, clusters), name, helmVersion, filepath.Join(dir, name+".values.yaml"))
			defer trial.clear()
			versions := charts[name]
			trial.install(versions[0])
			for _, version := range versions[1:] {
				trial.upgrade(version, "apply")
			}
			if len(versions) == 1 {
				trial.upgrade(versions[0], "sync")
			}
			trial.uninstall()
		})
	}
}

// chartVersion is a chart's archive or folder.
type chartVersion struct {
	path    string
	version *semver.Version
}

// findCharts returns the versions of each chart in a folder, oldest first.
func findCharts(t *testing.T, dir string) map[string][]chartVersion {
	t.Helper()
	archives, _ := filepath.Glob(filepath.Join(dir, "*.tgz"))
	folders, _ := filepath.Glob(filepath.Join(dir, "*", "Chart.yaml"))
	charts := map[string][]chartVersion{}
	for _, path := range slices.Concat(archives, folders) {
		path = strings.TrimSuffix(path, "Chart.yaml")
		chart, err := loader.Load(path)
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		if chart.Metadata.Type != "library" {
			// The loader has checked the version.
			charts[chart.Name()] = append(charts[chart.Name()], chartVersion{path, semver.MustParse(chart.Metadata.Version)})
		}
	}
	if len(charts) == 0 || !filepath.IsAbs(dir) {
		t.Fatalf("%s must be the absolute path of a folder with charts, as .tgz files or as folders", dir)
	}
	for _, versions := range charts {
		slices.SortFunc(versions, func(a, b chartVersion) int { return a.version.Compare(b.version) })
	}
	return charts
}

// chartTrial is one release, which each tool manages on its own cluster.
type chartTrial struct {
	*story
	name          string
	helmVersion   string
	helm, keelson *side
	// step names what was done last.
	step      string
	generated generatedFields
	// helmNames and keelsonNames have the name that stands for each generated value.
	helmNames, keelsonNames valueNames
}

func newChartTrial(s *story, name, helmVersion, valuesFile string) *chartTrial {
	// A chart's schema may refer to one on the web. Requests to the loopback address do not use a proxy.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		s.t.Errorf("the chart needs %s, and the test stays off the network; put what it needs into the chart", request.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	s.t.Cleanup(proxy.Close)
	s.setenv("HTTP_PROXY", proxy.URL)
	s.setenv("HTTPS_PROXY", proxy.URL)

	values, err := os.ReadFile(valuesFile)
	if !os.IsNotExist(err) {
		s.check(err)
	}
	s.check(os.WriteFile(filepath.Join(s.dir, "values.yaml"), values, 0o644))
	c := &chartTrial{story: s, name: name, helmVersion: helmVersion, helmNames: valueNames{}, keelsonNames: valueNames{}}
	c.generated.paths = map[string]bool{}
	c.helm, c.keelson = besideHelm(s)
	return c
}

func (c *chartTrial) install(chart chartVersion) {
	c.step = "the install of " + chart.version.Original()
	c.deploy(chart, func() {
		helm := c.startHelmDeploy("install", c.name, chart.path, "--create-namespace")
		c.bothSucceed(helm, c.keelson.run("apply"))
	})
}

func (c *chartTrial) upgrade(chart chartVersion, command string) {
	c.step = "the upgrade to " + chart.version.Original()
	c.deploy(chart, func() {
		c.helm.writeCRDs(c.crdsOf(chart))
		helm := c.startHelmDeploy("upgrade", c.name, chart.path)
		keelson := c.keelson.run(command)
		if keelson.code != 0 && c.refusesOnlyDeletions() {
			keelson = c.keelson.run(command, "--allow-delete")
		}
		c.bothSucceed(helm, keelson)
	})
}

// refusesOnlyDeletions reports whether the guard of data is all that stands in the way, and logs what it protects.
func (c *chartTrial) refusesOnlyDeletions() bool {
	refusals := c.keelson.run("diff", "--output", "json").target(c.name).Refusals
	for _, refusal := range refusals {
		if !strings.HasPrefix(refusal.Flag, "--allow-delete") {
			return false
		}
		c.t.Logf("%s takes --allow-delete: %s: %s", c.step, refusal.Object, refusal.Reason)
	}
	return len(refusals) > 0
}

func (c *chartTrial) uninstall() {
	c.step = "the uninstall"
	helm := c.startHelm("uninstall", c.name)
	c.bothSucceed(helm, c.keelson.run("destroy", "--yes", "--allow-delete"))
	c.compare()
}

// deploy runs both tools between two renders, which thus differ wherever chance or the time can make the tools differ.
func (c *chartTrial) deploy(chart chartVersion, runBoth func()) {
	// With skipDeps, Keelson takes the dependencies from charts/ whatever their versions, as Helm does.
	c.write("keelson.yaml", fmt.Sprintf("name: $NS\nclusters: {alpha: {}}\nhelmDefaults: {helmVersion: %s, timeout: 90, skipDeps: true}\n"+
		"releases: [{name: %s, namespace: $NS, chart: %q, values: [values.yaml]}]\n", c.helmVersion, c.name, chart.path))
	before := c.render(chart, "--include-crds")
	c.requireNoWebhookURL(before)
	runBoth()
	c.generated.learn(before, c.render(chart, "--include-crds"))
	c.compare()

	// The diff must be clean for the release that Helm made too, as on the day that a team moves to Keelson.
	ofHelm := c.helm.start("diff", "--detailed-exitcode")
	if diff := c.keelson.run("diff", "--detailed-exitcode"); diff.code != 0 {
		c.t.Errorf("after %s the diff is not clean:\n%s", c.step, diff)
	}
	if diff := ofHelm.wait(); diff.code != 0 {
		c.t.Errorf("after %s by Helm the diff is not clean:\n%s", c.step, diff)
	}
}

func (c *chartTrial) startHelm(args ...string) *process {
	return c.helm.startProgram(tool(c.t, "helm"+c.helmVersion), append(args, "--kube-context", "alpha", "--namespace", "$NS")...)
}

func (c *chartTrial) startHelmDeploy(args ...string) *process {
	return c.startHelm(slices.Concat(args, []string{"--values", "values.yaml"}, strings.Fields(os.Getenv("KEELSON_HELM_FLAGS")))...)
}

func (c *chartTrial) bothSucceed(running *process, keelson *result) {
	c.t.Helper()
	if helm := running.wait(); helm.code != 0 {
		c.t.Fatalf("%s fails with Helm, so it needs other values or another version:\n%s\n%s", c.step, helm, keelson)
	}
	if keelson.code != 0 {
		c.t.Fatalf("%s works with Helm, and fails with Keelson:\n%s", c.step, keelson)
	}
}

// render returns the objects and hooks that Helm renders with no cluster, where every lookup finds nothing.
func (c *chartTrial) render(chart chartVersion, flags ...string) []document {
	version := c.helm.serverVersion()
	args := append([]string{"template", c.name, chart.path, "--values", "values.yaml", "--kube-version", version}, flags...)
	return c.documents(c.startHelm(args...).wait().exits(0).stdout)
}

// crdsOf returns what is in the crds/ of a chart and its enabled dependencies. Helm prints that first.
func (c *chartTrial) crdsOf(chart chartVersion) []document {
	all := c.render(chart, "--include-crds")
	return all[:len(all)-len(c.render(chart))]
}

// requireNoWebhookURL keeps the API servers off the network. A webhook with a Service leads nowhere in the sandbox.
func (c *chartTrial) requireNoWebhookURL(documents []document) {
	for _, d := range documents {
		mapLeaves(d.Object, "", func(path string, value any) any {
			if strings.HasSuffix(path, "/clientConfig/url") {
				c.t.Fatalf("%s/%s would have the API server call %v; turn it off in the values", d.GetKind(), d.GetName(), value)
			}
			return value
		})
	}
}

// settling is how long the clusters' controllers may take to do the same on both sides. An autoscaler acts every 15 seconds.
const settling = 20 * time.Second

func (c *chartTrial) compare() {
	c.t.Helper()
	helm, keelson := c.helm.snapshotWithClaims(), c.keelson.snapshotWithClaims()
	c.requireWholeRelease(helm)
	// It makes no difference whether the release's namespace comes before or after crds/.
	isNamespace := func(e entry) bool { return e.Kind == "Namespace" && e.Name == c.ns }
	helm.Journal, keelson.Journal = slices.DeleteFunc(helm.Journal, isNamespace), slices.DeleteFunc(keelson.Journal, isNamespace)
	helm.Journal, keelson.Journal = inStableOrder(helm.Journal), inStableOrder(keelson.Journal)
	for deadline := time.Now().Add(settling); ; time.Sleep(2 * time.Second) {
		want, got := c.withNamedValues(helm, c.helmNames), c.withNamedValues(keelson, c.keelsonNames)
		if gocmp.Equal(want.Objects, got.Objects) || time.Now().After(deadline) {
			if diff := gocmp.Diff(want, got); diff != "" {
				c.t.Errorf("after %s (-Helm +Keelson):\n%s", c.step, diff)
			}
			return
		}
		helm.Objects, keelson.Objects = c.helm.snapshotWithClaims().Objects, c.keelson.snapshotWithClaims().Objects
	}
}

// requireWholeRelease fails if a snapshot lacks an object of the manifest. Two empty snapshots would agree.
func (c *chartTrial) requireWholeRelease(seen snapshot) {
	for _, d := range c.documents(seen.last().Manifest) {
		name := d.GetName()
		if namespace := d.GetNamespace(); namespace != "" && seen.Objects[d.GetKind()+"/"+name] == nil {
			name = namespace + "/" + name
		}
		if !d.IsList() && seen.Objects[d.GetKind()+"/"+name] == nil {
			c.t.Errorf("after %s the test does not see Helm's %s/%s", c.step, d.GetKind(), name)
		}
	}
}

// snapshotWithClaims adds the claims that StatefulSets have made. They hold the data, though neither tool creates them.
func (d *side) snapshotWithClaims() snapshot {
	seen := d.snapshot()
	client, _ := d.resource("PersistentVolumeClaim/")
	claims, err := client.List(d.t.Context(), metav1.ListOptions{})
	d.check(err)
	for _, claim := range claims.Items {
		if claim.GetDeletionTimestamp() == nil {
			claim.SetOwnerReferences(nil) // they have the owner's uid
			seen.Objects["PersistentVolumeClaim/"+claim.GetName()] = withoutAllocations(&claim)
		}
	}
	return seen
}

// clear removes what the trial has left, such as CRDs, so that the next chart finds the clusters empty.
func (c *chartTrial) clear() {
	for _, d := range []*side{c.helm, c.keelson} {
		for address := range d.known {
			d.send(http.MethodDelete, address, nil)
		}
	}
	for _, d := range []*side{c.helm, c.keelson} {
		for address, created := range d.known {
			if created.Kind == "CustomResourceDefinition" {
				// Its objects are deleted already, and Kubernetes now and then leaves its finalizer in place.
				d.send(http.MethodPatch, address, map[string]any{"metadata": map[string]any{"finalizers": nil}})
				d.eventually(func() bool { return d.send(http.MethodGet, address, nil) == nil }, created.Name+" to go")
			}
		}
	}
}

// writeCRDs brings a chart's crds/ up to date, as a user of Helm must before an upgrade. Keelson does that itself.
func (d *side) writeCRDs(crds []document) {
	const collection = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	for _, crd := range crds {
		address := collection + "/" + crd.GetName()
		if live := d.send(http.MethodGet, address, nil); live != nil {
			crd.SetResourceVersion(live.GetResourceVersion())
			d.send(http.MethodPut, address, crd.Object)
			continue
		}
		d.send(http.MethodPost, collection, crd.Object)
		d.mu.Lock()
		d.known[address] = entry{Verb: "create", Kind: crd.GetKind(), Name: crd.GetName()}
		d.journal = append(d.journal, d.known[address])
		d.mu.Unlock()
	}
}

func (d *side) serverVersion() string {
	client, err := discovery.NewDiscoveryClientForConfig(d.config)
	d.check(err)
	version, err := client.ServerVersion()
	d.check(err)
	return version.GitVersion
}

// sampleCharts makes a folder with one of the sandbox's charts, and two versions of a chart that generates values.
func sampleCharts(t *testing.T) string {
	s := newStoryOn(t, world.sandbox)
	s.check(os.Symlink(filepath.Join(world.root, "test/sandbox/charts/argo-cd"), filepath.Join(s.dir, "argo-cd")))
	s.write("shop.values.yaml", "greeting: hello\n")
	for version, kinds := range map[string][]string{"1.9.0": {"Widget"}, "1.10.0": {"Widget", "Gadget"}} {
		dir := "shop-" + version
		s.write(dir+"/Chart.yaml", "apiVersion: v2\nname: shop\nversion: "+version+"\n")
		for _, kind := range kinds {
			s.write(dir+"/crds/"+kind+".yaml", crd(kind, ""))
		}
		s.write(dir+"/templates/all.yaml", strings.Join([]string{
			`{{ $old := lookup "v1" "Secret" .Release.Namespace "login" }}`,
			secret("login", `password: "{{ dig "data" "password" (randAlphaNum 16 | b64enc) $old | b64dec }}"`),
			secret("tls", `certificate: {{ (genCA "shop" 1).Cert | quote }}`),
			configMap("settings", `greeting: {{ required "a greeting" .Values.greeting }}, version: {{ .Chart.Version }}`),
			hook(job("migrate-{{ randAlpha 8 | lower }}", "migrate"), "pre-install,pre-upgrade"),
		}, "\n---\n"))
	}
	return s.dir
}
