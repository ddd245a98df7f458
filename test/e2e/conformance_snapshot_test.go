package e2e

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
)

// side is a cluster on which one tool works. The tool reaches it as the context alpha, through a
// recorder that notes what it creates and deletes.
type side struct {
	*kube
	recorder *recorder
	http     *http.Client

	mu      sync.Mutex
	journal []entry
	// known has each object that the tool has created, by its path on the server.
	known map[string]entry
	// refused is the name of an object whose next write is refused.
	refused string
	// afterCreate, if set, sees each new object before the tool does.
	afterCreate func(*unstructured.Unstructured)
	// overLeftHooks makes the tool's writes go through serveOverLeftHooks.
	overLeftHooks atomic.Bool
}

// entry is a create or a delete that the server carried out.
type entry struct {
	Verb, Kind, Name string
	Hook             bool
}

func (e entry) String() string { return e.Verb + " " + e.Kind + "/" + e.Name }

// besideHelm returns the story's namespace on two clusters: alpha for Helm, and beta for Keelson. Names are
// then the same on both sides, those of CRDs and other objects without a namespace too.
func besideHelm(s *story) (helm, keelson *side) { return newSide(s, "alpha"), newSide(s, "beta") }

func newSide(s *story, cluster string) *side {
	own := *s
	own.env = slices.Clone(s.env)
	d := &side{kube: own.on(cluster), known: map[string]entry{}}
	var err error
	d.http, err = rest.HTTPClientFor(d.config)
	s.check(err)
	d.recorder = d.record()
	d.recorder.setIntercept(d.noteWrite)
	return d
}

// noteWrite passes on a create or a delete, and notes it if the server carries it out.
func (d *side) noteWrite(w http.ResponseWriter, request *http.Request) bool {
	address := request.URL.Path
	isOwn := strings.Contains(address+request.Header.Get("X-Name"), "sh.helm.release.v1.") || strings.Contains(address, "/leases")
	isJSON := !strings.Contains(request.Header.Get("Content-Type"), "protobuf")
	if !isWrite(request) || isOwn || !isJSON {
		return false
	}
	request.Header.Del("Accept-Encoding")
	answer := httptest.NewRecorder()
	switch {
	case d.refuses(request):
		writeStatus(answer, http.StatusBadRequest, "the test refuses this write")
	case d.overLeftHooks.Load():
		d.serveOverLeftHooks(answer, request)
	default:
		d.recorder.server.ServeHTTP(answer, request)
	}

	object := &unstructured.Unstructured{}
	switch {
	case answer.Code == http.StatusCreated && object.UnmarshalJSON(answer.Body.Bytes()) == nil:
		if request.Method == http.MethodPost {
			address = path.Join(address, object.GetName())
		}
		d.noteCreate(address, object)
	case request.Method == http.MethodDelete && answer.Code < http.StatusMultipleChoices:
		d.noteDelete(address)
	}
	relay(w, answer)
	return true
}

func relay(w http.ResponseWriter, answer *httptest.ResponseRecorder) {
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes()) // the tool reports a broken connection
}

func writeStatus(w http.ResponseWriter, code int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	status := metav1.Status{Status: metav1.StatusFailure, Code: int32(code), Message: message}
	status.APIVersion, status.Kind = "v1", "Status"
	_ = json.NewEncoder(w).Encode(status) // the tool reports a broken connection
}

func (d *side) noteCreate(address string, object *unstructured.Unstructured) {
	if strings.HasSuffix(object.GetKind(), "Review") {
		return
	}
	if d.afterCreate != nil {
		d.afterCreate(object)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.known[address] = entry{Verb: "create", Kind: object.GetKind(), Name: stableName(object), Hook: isHook(object)}
	d.journal = append(d.journal, d.known[address])
}

func (d *side) noteDelete(address string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	deleted := d.known[address]
	deleted.Verb = "delete"
	d.journal = append(d.journal, deleted)
}

// refuseOnce makes the next write of the object with that name fail.
func (d *side) refuseOnce(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.refused = name
}

func (d *side) refuses(request *http.Request) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.refused == "" || d.refused != cmp.Or(request.Header.Get("X-Name"), path.Base(request.URL.Path)) {
		return false
	}
	d.refused = ""
	return true
}

func isHook(object *unstructured.Unstructured) bool {
	return object.GetAnnotations()["helm.sh/hook"] != ""
}

// stableName leaves out the part of a name that the server made up.
func stableName(object *unstructured.Unstructured) string {
	if prefix := object.GetGenerateName(); prefix != "" {
		return prefix + "*"
	}
	return object.GetName()
}

// snapshot is what a command did, and what it left behind.
type snapshot struct {
	// Journal has the creates and deletes since the last snapshot, in order.
	Journal []entry
	// Objects are by "Kind/name", with "namespace/" before the name outside the story's namespace.
	Objects map[string]map[string]any
	Records []storedRevision
}

func (d *side) snapshot() snapshot {
	d.t.Helper()
	d.recorder.take() // a long run would otherwise keep every request
	d.mu.Lock()
	journal := d.journal
	d.journal = nil
	d.mu.Unlock()
	return snapshot{Journal: journal, Objects: d.objects(), Records: d.storedRevisions()}
}

// last returns the newest revision, or the zero one.
func (s snapshot) last() storedRevision {
	if len(s.Records) == 0 {
		return storedRevision{}
	}
	return s.Records[len(s.Records)-1]
}

func (d *side) objects() map[string]map[string]any {
	d.t.Helper()
	d.mu.Lock()
	known := maps.Clone(d.known)
	d.mu.Unlock()
	objects := map[string]map[string]any{}
	for address, created := range known {
		object := d.send(http.MethodGet, address, nil)
		if object == nil || object.GetDeletionTimestamp() != nil {
			continue
		}
		created.Hook = isHook(object) // an upgrade may have adopted it
		d.mu.Lock()
		d.known[address] = created
		d.mu.Unlock()
		name := created.Name
		if namespace := object.GetNamespace(); namespace != "" && namespace != d.ns {
			name = namespace + "/" + name
		}
		objects[created.Kind+"/"+name] = withoutAllocations(object)
	}
	return objects
}

// send makes a request that no journal notes. It returns nil for what is not found.
func (d *side) send(method, address string, body map[string]any) *unstructured.Unstructured {
	d.t.Helper()
	var text []byte
	if body != nil {
		text, _ = json.Marshal(body) // it was read from JSON
	}
	if method == http.MethodPatch {
		return d.sendText(method, address, "application/merge-patch+json", text)
	}
	return d.sendText(method, address, "application/json", text)
}

func (d *side) sendText(method, address, contentType string, text []byte) *unstructured.Unstructured {
	d.t.Helper()
	request, err := http.NewRequestWithContext(d.t.Context(), method, d.config.Host+address, bytes.NewReader(text))
	d.check(err)
	request.Header.Set("Content-Type", contentType)
	response, err := d.http.Do(request)
	d.check(err)
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusNotFound {
		return nil
	}
	object := &unstructured.Unstructured{}
	d.check(json.NewDecoder(response.Body).Decode(object))
	if response.StatusCode >= http.StatusMultipleChoices {
		d.t.Fatalf("%s %s: %v", method, address, object.Object["message"])
	}
	return object
}

// inStableOrder sorts what has no order: objects of one kind are created at once. Deletes in a row are sorted
// across kinds too, since their order is one of the deliberate differences, unless all are of hooks.
func inStableOrder(journal []entry) []entry {
	together := func(a, b entry) bool {
		return a.Verb == b.Verb && (a.Verb == "delete" || a.Kind == b.Kind && !a.Hook && !b.Hook)
	}
	for start, end := 0, 1; start < len(journal); start, end = end, end+1 {
		for end < len(journal) && together(journal[start], journal[end]) {
			end++
		}
		if run := journal[start:end]; slices.ContainsFunc(run, func(e entry) bool { return !e.Hook }) {
			slices.SortFunc(run, func(a, b entry) int { return strings.Compare(a.String(), b.String()) })
		}
	}
	return journal
}

// withoutAllocations drops what the server and the controllers choose, which differs between any two clusters.
func withoutAllocations(live *unstructured.Unstructured) map[string]any {
	object := runtime.DeepCopyJSON(live.Object)
	remove := func(at []string, names ...string) {
		for _, name := range names {
			unstructured.RemoveNestedField(object, append(slices.Clip(at), name)...)
		}
	}
	metadata, spec := []string{"metadata"}, []string{"spec"}
	remove(nil, "status")
	remove(metadata, "uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "finalizers")
	remove([]string{"metadata", "annotations"},
		"deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation", "keelson.dev/created-for",
		"pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller", "volume.kubernetes.io/selected-node",
		"volume.kubernetes.io/storage-provisioner", "volume.beta.kubernetes.io/storage-provisioner")
	if annotations, _, _ := unstructured.NestedMap(object, "metadata", "annotations"); len(annotations) == 0 {
		remove(metadata, "annotations")
	}
	if live.GetGenerateName() != "" {
		remove(metadata, "name")
	}
	switch live.GetKind() {
	case "Service":
		if address, _, _ := unstructured.NestedString(object, "spec", "clusterIP"); address != corev1.ClusterIPNone {
			remove(spec, "clusterIP", "clusterIPs")
		}
		remove(spec, "healthCheckNodePort")
		ports, _, _ := unstructured.NestedFieldNoCopy(object, "spec", "ports")
		list, _ := ports.([]any)
		for _, port := range list {
			delete(port.(map[string]any), "nodePort")
		}
	case "PersistentVolumeClaim":
		remove(spec, "volumeName")
	case "Job":
		remove(spec, "selector")
		for _, labels := range [][]string{{"metadata", "labels"}, {"spec", "template", "metadata", "labels"}} {
			remove(labels, "controller-uid", "batch.kubernetes.io/controller-uid", "job-name", "batch.kubernetes.io/job-name")
		}
	case "Pod":
		remove(spec, "nodeName")
	}
	return object
}

// storedRevision is the part of a record that does not depend on the time.
type storedRevision struct {
	Version int
	Info    struct{ Status, Description, Notes string }
	Chart   struct {
		Metadata struct{ Name, Version string }
	}
	Config   map[string]any
	Manifest string
	Hooks    []storedHook
}

type storedHook struct {
	Name, Kind, Path, Manifest string
	Events                     []string
	Weight                     int
	DeletePolicies             []string               `json:"delete_policies"`
	LastRun                    struct{ Phase string } `json:"last_run"`
}

// storedRevisions returns the records in the story's namespace, oldest first.
func (d *side) storedRevisions() (revisions []storedRevision) {
	d.t.Helper()
	client, _ := d.resource("Secret/")
	list, err := client.List(d.t.Context(), metav1.ListOptions{LabelSelector: "owner=helm"})
	d.check(err)
	for _, secret := range list.Items {
		text, _, _ := unstructured.NestedString(secret.Object, "data", "release")
		// Helm encodes the record, and the server encodes the Secret.
		encoded := base64.NewDecoder(base64.StdEncoding, base64.NewDecoder(base64.StdEncoding, strings.NewReader(text)))
		plain, err := gzip.NewReader(encoded)
		d.check(err)
		var revision storedRevision
		d.check(json.NewDecoder(plain).Decode(&revision))
		d.equal(secret.GetLabels()["status"], revision.Info.Status)
		if revision.Info.Status != "deployed" { // each tool has its own words for a failure
			revision.Info.Description = ""
		}
		for i, hook := range revision.Hooks {
			if len(hook.DeletePolicies) == 0 { // Helm fills in the default once the hook has run
				revision.Hooks[i].DeletePolicies = []string{"before-hook-creation"}
			}
		}
		revisions = append(revisions, revision)
	}
	slices.SortFunc(revisions, func(a, b storedRevision) int { return a.Version - b.Version })
	return revisions
}
