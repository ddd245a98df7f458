package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func manyConfigMaps(n int) (documents []string) {
	for i := range n {
		documents = append(documents, configMap(fmt.Sprint("part", i), "a: one"))
	}
	return documents
}

// groupDiscovery matches what Kubernetes 1.29 and older are asked besides /api and /apis.
var groupDiscovery = regexp.MustCompile(`^/(api|apis/[^/]+)/v[^/]+$`)

func TestRequestsOfARunWithNoChange(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(append(manyConfigMaps(30), deployment("web", 1, "image: web"))...)
	s.ok("apply")
	s.ok("sync")
	requests := k.record()
	for _, command := range []string{"diff", "apply"} {
		s.ok(command)
		var got []string
		for _, request := range requests.take() {
			if !groupDiscovery.MatchString(request.URL.Path) {
				got = append(got, request.Method+" "+request.URL.Path)
			}
		}
		slices.Sort(got)
		s.equal(got, []string{
			"GET /api", "GET /api/v1/namespaces/kube-system", "GET /api/v1/namespaces/$NS/configmaps", "GET /api/v1/namespaces/$NS/secrets",
			"GET /api/v1/namespaces/$NS/secrets/sh.helm.release.v1.app.v2", "GET /api/v1/secrets", "GET /apis",
			"GET /apis/apps/v1/namespaces/$NS/deployments/web", "GET /version",
		})
	}

	// An object that is missing from the list is read by name.
	k.edit("ConfigMap/part3", "{metadata: {labels: null}, data: {a: mine}}")
	k.delete("ConfigMap/part4")
	s.equal(s.ok("diff", "--output", "json").target("app").changes(), []string{"drift ConfigMap/part3", "drift ConfigMap/part4"})
}

func TestDownloadsOfAFleet(t *testing.T) {
	s := newStory(t)
	s.chart("web", secret("{{ .Release.Name }}", "password: '{{ randAlphaNum 20 }}'"))
	s.tool("helm3", "package", "charts/web", "--destination", "served")
	s.tool("helm3", "repo", "index", "served")
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.FileServer(http.Dir(filepath.Join(s.dir, "served"))).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.write("keelson.yaml", "clusters: {a: {}, b: {}, c: {}, d: {}, e: {}}\nrepositories: [{name: up, url: "+server.URL+"}]\n"+
		"releases: [{name: one, namespace: x, chart: up/web, version: 1.0.0}, {name: two, namespace: x, chart: up/web, version: 1.0.0}]")
	for _, want := range []int64{2, 0} { // the index and the archive, and then nothing
		passwords := map[string]bool{}
		for line := range strings.Lines(s.ok("template").stdout) {
			if strings.Contains(line, "password") {
				passwords[line] = true
			}
		}
		s.equal(requests.Swap(0), want)
		s.equal(len(passwords), 10) // equal inputs share a render only if it is the same each time
	}
}

func TestABusyServerIsWaitedForAndNotFlooded(t *testing.T) {
	s := newStory(t)
	s.app(manyConfigMaps(150)...)
	var inFlight, most, refused atomic.Int64
	s.alpha().record().setIntercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.URL.Path, "/configmaps") {
			return false
		}
		now := inFlight.Add(1)
		defer inFlight.Add(-1)
		for seen := most.Load(); now > seen && !most.CompareAndSwap(seen, now); {
			seen = most.Load()
		}
		time.Sleep(20 * time.Millisecond) // long enough for requests to pile up
		if refused.Add(1)%10 != 0 {
			return false
		}
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	})
	s.ok("apply")
	s.clean()
	if most.Load() < 2 || most.Load() > 48 {
		t.Errorf("%d requests were in flight at once", most.Load())
	}
}

// TestRequestsOfWrites has a cluster to itself, since other stories' CRDs would end its proofs.
func TestRequestsOfWrites(t *testing.T) {
	t.Parallel()
	p := newProvenStory(t, ownSandbox(t, "--clusters", "alpha"))
	p.chart("app", append(manyConfigMaps(30), configMap("changing", "a: '{{ .Values.a }}'"))...)
	for _, kind := range []string{"Widget", "Gadget", "Gizmo"} {
		p.write("charts/app/crds/"+kind+".yaml", crd(kind, ""))
	}
	p.publish("1.0.0")
	counted := func(args ...string) map[string]int {
		p.ok(args...)
		return countRequests(p.requests.take())
	}
	// Each new object has a dry run in the namespace default, and one at its turn. A last plan then makes the proof.
	p.equal(counted("apply"), map[string]int{
		"GET configmaps": 1, "GET configmaps, metadata": 1, "POST configmaps, dry run": 63, "POST configmaps": 31,
		"GET customresourcedefinitions": 3, "GET customresourcedefinitions, metadata": 3,
		"POST customresourcedefinitions, dry run": 3, "POST customresourcedefinitions": 3,
		"GET secrets": 1, "GET secrets, metadata": 4, "POST secrets": 1, "PUT secrets": 1, "PATCH secrets": 1,
		"POST leases": 1, "DELETE leases": 1,
	})
	p.equal(counted("diff"), map[string]int{
		"GET configmaps": 1, "GET customresourcedefinitions, metadata": 1, "GET secrets": 1, "GET secrets, metadata": 2,
	})
	p.write("values.yaml", "a: two")
	p.equal(counted("apply"), map[string]int{
		"GET configmaps": 3, "PATCH configmaps, dry run": 1, "PATCH configmaps": 1,
		"GET customresourcedefinitions": 3, "GET customresourcedefinitions, metadata": 3,
		"GET secrets": 2, "GET secrets, metadata": 4, "POST secrets": 1, "PUT secrets": 2, "PATCH secrets": 1,
		"POST leases": 1, "DELETE leases": 1,
	})
	p.equal(p.archives.Load(), int64(1))
}

// countRequests counts by method and resource. It leaves out what depends on time: discovery, and the renewals of Leases.
func countRequests(requests []*http.Request) map[string]int {
	counts := map[string]int{}
	resource := regexp.MustCompile(`/(configmaps|secrets|customresourcedefinitions|leases)\b`)
	for _, request := range requests {
		name := request.Method + " " + strings.TrimPrefix(resource.FindString(request.URL.Path), "/")
		switch {
		case !resource.MatchString(request.URL.Path) || name == "PUT leases":
		case request.URL.Query().Has("dryRun"):
			counts[name+", dry run"]++
		case request.Method == http.MethodGet && asksForMetadata(request):
			counts[name+", metadata"]++
		default:
			counts[name]++
		}
	}
	return counts
}

func (s *story) getenv(name string) (value string) {
	for _, entry := range s.env {
		if rest, found := strings.CutPrefix(entry, name+"="); found {
			value = rest
		}
	}
	return value
}

func TestFewReleasesWriteAtOnceAndAnyNumberWait(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	const releases = 56
	state := "clusters: {alpha: {}}\nhelmDefaults: {wait: false}\nreleases:\n"
	for i := range releases {
		state += fmt.Sprintf("  - {name: r%d, namespace: $NS, chart: ./charts/app}\n", i)
	}
	s.write("keelson.yaml", state)
	s.chart("app", strings.Replace(claim("'{{ .Release.Name }}'"), "spec: {", "spec: {volumeName: absent, ", 1))
	requests := k.record()
	leases := func() (most int) {
		held := 0
		for _, request := range requests.take() {
			if strings.Contains(request.URL.Path, "/leases") {
				held += map[string]int{http.MethodPost: 1, http.MethodDelete: -1}[request.Method]
				most = max(most, held)
			}
		}
		return most
	}
	s.ok("apply")
	if most := leases(); most < 2 || most > 48 {
		t.Errorf("%d Leases were held at once", most)
	}
	s.replace("keelson.yaml", "wait: false", "wait: true")
	sync := s.start("sync")
	s.eventually(func() bool {
		return strings.Count(sync.stderr.String(), "waiting for PersistentVolumeClaim") >= releases
	}, "every gate")
	sync.signal(os.Interrupt).wait().exits(130)
	s.equal(leases(), releases)
}

func TestMoreClustersThanAreInFlightAreAllPlanned(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "a: one"))
	state := "clusters:\n"
	for i := range 27 {
		state += fmt.Sprintf("  c%d: {context: alpha}\n", i)
	}
	s.write("keelson.yaml", state+`releases:
  - name: app
    namespace: '$NS-{{ .Cluster.Name }}'
    chart: ./charts/app
    ignoreDifferences: [{kind: ConfigMap, jsonPointers: [/date/a]}]
`)
	s.ok("apply").has("27 installed")
	s.alpha().in("$NS-c26").edit("ConfigMap/settings", "data: {a: two}")
	s.ok("diff").has("! $NS-c26/app: drift", "1 drifted, 26 unchanged", "/date/a} matches no field")
	s.ok("status").has("27 releases on 27 clusters: 26 in sync, 1 drifted")
}
