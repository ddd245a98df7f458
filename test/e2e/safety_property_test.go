package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// TestChanceLosesNoDataAndPassesNoFailure draws changes to a chart, hand edits and failing reads. After every apply,
// no data may be gone without consent, and exit code 0 must mean that all is healthy. KEELSON_SEEDS says how often.
func TestChanceLosesNoDataAndPassesNoFailure(t *testing.T) {
	t.Parallel()
	for seed := range uint64(numberFromEnv(t, "KEELSON_SEEDS", 2)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			k := newStory(t).alpha()
			g := &gamble{kube: k, dice: dice{rand.New(rand.NewPCG(seed, 2))}, requests: k.record(), precious: map[string]datum{}}
			g.settings = map[string]string{}
			for name, options := range gambleSettings() {
				g.settings[name] = options[0]
			}
			g.apply("--timeout=120").exits(0)
			for range 10 {
				for range 1 + g.IntN(3) {
					g.changeSetting()
				}
				for range g.IntN(3) {
					g.actByHand()
				}
				g.failOneRead()
				g.apply("--timeout=4", fmt.Sprint("--allow-delete=", g.chance(25)), fmt.Sprint("--overwrite-drift=", g.chance(20)))
			}
			g.recover()
		})
	}
}

// gamble is one release, with what must not be lost from its namespace.
type gamble struct {
	*kube
	dice
	requests *recorder
	settings map[string]string
	precious map[string]datum
	jobs     int
}

// datum is a field that holds data, or that identifies an object which does.
type datum struct{ object, path, value string }

// gambleSettings has the choices for each setting of the chart. The first ones make a healthy release.
func gambleSettings() map[string][]string {
	return map[string][]string{
		"databases":   {"3", "2", "1", "absent"},
		"size":        {"1Gi", "2Gi"},
		"whenScaled":  {"Delete", "Retain"},
		"whenDeleted": {"Delete", "Retain"},
		"image":       {"one", "two", "three", "never-ready"},
		"autoscaled":  {"no", "yes"},
		"job":         {"migrate", "migrate-more", "fail-crash"},
		"ttl":         {"0", "null"},
		"schema":      {"owner", "size"},
		"password":    {"generated", "absent"},
		"settings":    {"present", "absent"},
		"atomic":      {"false", "true"},
	}
}

func (g *gamble) changeSetting() {
	name := g.oneOf("databases", "databases", "size", "whenScaled", "whenDeleted", "image", "image", "autoscaled", "job", "ttl",
		"schema", "password", "settings", "atomic")
	g.settings[name] = g.oneOf(gambleSettings()[name]...)
	if name == "job" || name == "ttl" {
		g.jobs++ // a Job cannot be changed
	}
	// A refusal would otherwise stand in the way of all that follows.
	if g.chance(50) {
		undone := g.oneOf("databases", "size", "schema", "password")
		g.settings[undone] = gambleSettings()[undone][0]
	}
}

func (g *gamble) job() string { return fmt.Sprint("job-", g.jobs) }

func (g *gamble) writeChart() {
	is := g.settings
	web := deployment("web", 2, "image: "+is["image"])
	if is["autoscaled"] == "yes" {
		web = strings.Replace(web, "  replicas: 2\n", "", 1) + "\n---\n" + autoscalerOf("web", 2)
	}
	documents := []string{web, withSpec(job(g.job(), is["job"]), "ttlSecondsAfterFinished: "+is["ttl"])}
	if replicas, err := strconv.Atoi(is["databases"]); err == nil {
		documents = append(documents, database(replicas, is["size"], "whenScaled: "+is["whenScaled"]+", whenDeleted: "+is["whenDeleted"]))
	}
	if is["password"] != "absent" {
		documents = append(documents, secret("db",
			`password: "{{ lookup "v1" "Secret" .Release.Namespace "db" | dig "data" "password" (randAlpha 9 | b64enc) | b64dec }}"`))
	}
	if is["settings"] != "absent" {
		documents = append(documents, configMap("settings", "a: one"))
	}
	g.chart("app", documents...)
	g.write("charts/app/crds/widgets.yaml", crd("Widget", "properties: {"+is["schema"]+": {type: string}}"))
	g.state("app, atomic: " + is["atomic"])
}

func (g *gamble) actByHand() {
	action := g.oneOf("add a key", "add a finalizer", "remove the finalizer", "pause", "resume", "undo", "delete the Job", "store a widget")
	g.t.Log("by hand:", action)
	patches := map[string][2]string{
		"add a key":            {"ConfigMap/settings", "data: {added: by-hand}"},
		"add a finalizer":      {"ConfigMap/settings", "metadata: {finalizers: [example.org/hold]}"},
		"remove the finalizer": {"ConfigMap/settings", "metadata: {finalizers: null}"},
		"pause":                {"Deployment/web", "spec: {paused: true}"},
		"resume":               {"Deployment/web", "spec: {paused: null}"},
	}
	switch patch, isPatch := patches[action]; {
	case isPatch && g.exists(patch[0]) && (g.field(patch[0], "metadata deletionTimestamp") == "" || action == "remove the finalizer"):
		g.edit(patch[0], patch[1])
	case action == "undo":
		g.patch(types.JSONPatchType, "Deployment/web", "[{op: replace, path: /spec/template/spec/containers/0/image, value: one}]")
	case action == "delete the Job" && g.settings["ttl"] == "null" && g.settings["job"] == "fail-crash" && g.exists("Job/"+g.job()):
		g.delete("Job/" + g.job())
	case action == "store a widget" && !g.exists("Widget/theirs"):
		g.create(widget("theirs", "owner: finance"))
	}
}

func (g *gamble) failOneRead() {
	failing := g.oneOf("", "", "", "", "", "/persistentvolumeclaims", "/widgets", "/horizontalpodautoscalers", "/deployments/web")
	g.t.Log("failing reads:", failing)
	g.requests.setIntercept(func(w http.ResponseWriter, r *http.Request) bool {
		fails := failing != "" && r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, failing)
		if fails {
			writeStatus(w, http.StatusBadRequest, "the test refuses this read")
		}
		return fails
	})
}

func (g *gamble) apply(flags ...string) *result {
	g.writeChart()
	g.noteData()
	apply := g.run(append([]string{"apply", "--suppress-diff"}, flags...)...)
	g.t.Logf("%v\n%s", g.settings, apply)
	if apply.code == 0 {
		g.checkHealth()
	}
	g.awaitControllers()
	if count := g.field("Deployment/web", "spec replicas"); count != "2" {
		g.t.Fatalf("web has %s replicas", count)
	}
	for name, d := range g.precious {
		consented := slices.Contains(flags, "--allow-delete=true") || name == "added" && slices.Contains(flags, "--overwrite-drift=true")
		if consented {
			delete(g.precious, name)
		} else if !g.exists(d.object) || g.field(d.object, d.path) != d.value || g.field(d.object, "metadata deletionTimestamp") != "" {
			g.t.Fatalf("%s has lost its %s without consent", d.object, d.path)
		}
	}
	return apply
}

func (g *gamble) noteData() {
	candidates := map[string]datum{
		"added":    {object: "ConfigMap/settings", path: "data added"},
		"password": {object: "Secret/db", path: "data password"},
		"owner":    {object: "Widget/theirs", path: "spec owner"},
	}
	if !strings.Contains(g.fieldIfAny("CustomResourceDefinition/widgets.$GROUP", "spec versions"), "owner") {
		delete(candidates, "owner") // the server may not have caught up with the schema
	}
	for i := range 3 {
		name := fmt.Sprint("PersistentVolumeClaim/data-db-", i)
		candidates[name] = datum{object: name, path: "metadata uid"}
	}
	for name, d := range candidates {
		d.value = g.fieldIfAny(d.object, d.path)
		if d.value != "" && g.fieldIfAny(d.object, "metadata deletionTimestamp") == "" {
			g.precious[name] = d
		}
	}
}

func (g *gamble) fieldIfAny(object, path string) string {
	if !g.exists(object) {
		return ""
	}
	return g.field(object, path)
}

func (g *gamble) checkHealth() {
	if g.settings["image"] == "never-ready" || g.settings["job"] == "fail-crash" {
		g.t.Fatal("a release that cannot be healthy has passed")
	}
	for _, count := range []string{"replicas", "updatedReplicas", "availableReplicas"} {
		g.is("Deployment/web", "status "+count, "2")
	}
	if want := g.settings["databases"]; want != "absent" {
		g.is("StatefulSet/db", "status readyReplicas", want)
	}
}

// awaitControllers waits until Kubernetes has deleted all that the apply has doomed.
func (g *gamble) awaitControllers() {
	client, _ := g.resource("PersistentVolumeClaim/")
	isDoomed := func(claim unstructured.Unstructured) bool {
		owners := claim.GetOwnerReferences()
		return claim.GetDeletionTimestamp() != nil || slices.ContainsFunc(owners, func(owner metav1.OwnerReference) bool {
			return owner.Kind == "Pod" || g.fieldIfAny("StatefulSet/db", "metadata uid") != string(owner.UID)
		})
	}
	g.eventually(func() bool {
		db := func(path string) string { return g.fieldIfAny("StatefulSet/db", path) }
		if db("status observedGeneration") != db("metadata generation") || db("status replicas") != db("spec replicas") {
			return false
		}
		claims, err := client.List(g.t.Context(), metav1.ListOptions{})
		g.check(err)
		return !slices.ContainsFunc(claims.Items, isDoomed)
	}, "the controllers")
}

// recover checks that no history leads to a place from which full consent cannot bring the release back.
func (g *gamble) recover() {
	g.requests.setIntercept(nil)
	if g.exists("ConfigMap/settings") {
		g.edit("ConfigMap/settings", "metadata: {finalizers: null}")
	}
	g.settings["image"], g.settings["job"], g.settings["databases"] = "one", "migrate", "absent"
	g.jobs++
	g.apply("--timeout=120", "--allow-delete=true", "--overwrite-drift=true").exits(0)
	g.clean()
}
