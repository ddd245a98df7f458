package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/gate"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/planner"
)

// object is one object of a release.
type object struct {
	release *release
	ref     model.Ref
	// body is as recorded. live is nil if the object does not exist.
	body, live map[string]any
	// expected is set when the object was certainly written, and former when it is not part of the release now.
	expected, former bool

	// The remaining fields are set for an object that fails its health check.
	failing bool
	verdict gate.Verdict
	// trouble is what is wrong with the named pod or, for a volume claim, with the object itself. It began at since.
	trouble  gate.Trouble
	pod      string
	since    time.Time
	evidence []string
}

func (o *object) String() string { return o.ref.String() }

func (o *object) deleted() *metav1.Time {
	return (&unstructured.Unstructured{Object: o.live}).GetDeletionTimestamp()
}

// gatherObjects reads and judges the objects in a release's records, which come newest first.
// The argument applied says how many of those records describe what is in the cluster now.
func (s *snapshot) gatherObjects(ctx context.Context, r *release, records []*helm.Record, applied int) {
	seen := map[model.Key]bool{}
	for i, record := range records {
		for _, recorded := range record.Objects {
			if ref := s.place(recorded.Ref, r.ID.Namespace); !seen[ref.Key()] {
				seen[ref.Key()] = true
				r.objects = append(r.objects, &object{
					release: r, ref: ref, body: recorded.Body, former: i >= applied,
					expected: i == 0 && (record.Status == helm.Deployed || record.Written),
				})
			}
		}
	}
	planned := map[model.Key]map[string]any{}
	if r.Step != nil {
		for _, o := range r.Step.Manifest {
			planned[o.Ref.Key()] = o.Live
		}
	}
	parallel(r.objects, func(o *object) {
		var err error
		o.live = planned[o.ref.Key()]
		if o.live == nil {
			o.live, err = get(ctx, s.Client, o.ref)
		}
		if err != nil {
			o.expected = false
			s.noteFailedRead(o.ref.Kind+" objects of "+r.String(), err)
		}
		r.secrets.Add(diff.SecretValues(o.live)...)
	})
	r.objects = slices.DeleteFunc(r.objects, func(o *object) bool {
		owner, _ := planner.Owner(o.live)
		return o.former && (owner.Namespace != r.ID.Namespace || owner.Name != r.ID.Name)
	})
	s.judgeObjects(ctx, r)
}

func (s *snapshot) judgeObjects(ctx context.Context, r *release) {
	if r.Checker == nil {
		s.note("the health of "+r.String(), "its health bundles cannot be loaded")
		return
	}
	judge := &gate.Gate{Client: s.Client, Checker: r.Checker, Options: r.Options}
	parallel(r.objects, func(o *object) {
		if !o.former && o.deleted() == nil && (o.live != nil || o.expected) {
			s.judge(ctx, judge, o)
		}
	})
}

// place gives a recorded object a version that is served, and the namespace that it has.
func (s *snapshot) place(ref model.Ref, namespace string) model.Ref {
	ref, _ = s.Client.APIs().Served(ref)
	ref.Namespace = cmp.Or(ref.Namespace, namespace)
	if resource, known := s.Client.APIs().Resource(ref); known && !resource.Namespaced {
		ref.Namespace = ""
	}
	return ref
}

func (s *snapshot) judge(ctx context.Context, judge *gate.Gate, o *object) {
	o.verdict = judge.Judge(ctx, gate.Object{Ref: o.ref, Live: o.live})
	o.failing = !o.verdict.Passes()
	if !o.failing {
		return
	}
	o.since = o.release.last.Created
	if o.ref.Is("", "PersistentVolumeClaim") && o.verdict.Status == health.Progressing {
		o.trouble = gate.UnboundVolume
	}
	// The newest pod comes first. Its trouble counts, unless it is merely not ready and another pod shows a cause.
	for _, pod := range judge.Pods(ctx, o.ref, o.live) {
		trouble, _ := gate.Diagnose(pod)
		if trouble != "" && (o.trouble == "" || o.trouble == gate.NotReady && trouble != gate.NotReady) {
			o.trouble = trouble
			o.pod = pod.Name
			o.since = unreadySince(pod)
		}
	}
	o.evidence = []string{o.release.mask(fmt.Sprintf("it is %s", o.verdict))}
	for _, line := range judge.Evidence(ctx, o.ref, o.live) {
		o.evidence = append(o.evidence, withoutLogs(o.release.mask(line)))
	}
	// The gate silently leaves out evidence that it may not read, so say when that can have happened.
	for _, resource := range []string{"pods", "events"} {
		namespace := cmp.Or(o.ref.Namespace, metav1.NamespaceDefault)
		if allowed, err := s.may(ctx, access{Namespace: namespace, Resource: resource, Verb: "list"}); err == nil && !allowed {
			s.note(resource+" in the namespace "+namespace, "these credentials may not list them, so causes may be missing")
		}
	}
}

func unreadySince(pod corev1.Pod) time.Time {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && !condition.LastTransitionTime.IsZero() {
			return condition.LastTransitionTime.Time
		}
	}
	return pod.CreationTimestamp.Time
}

// settling reports whether a failing object may yet turn healthy by itself.
func (s *snapshot) settling(o *object) bool {
	if o.trouble == gate.ImagePull || o.trouble == gate.CrashLoop {
		return false
	}
	return o.failing && o.verdict.Status == health.Progressing && !s.overdue(o.since)
}

// stuckOn reports whether an object has the trouble, and is not expected to recover by itself.
func (s *snapshot) stuckOn(o *object, trouble gate.Trouble) bool {
	return o.trouble == trouble && !s.settling(o)
}

func (o *object) podRef() model.Ref {
	return model.Ref{APIVersion: "v1", Kind: "Pod", Namespace: o.ref.Namespace, Name: o.pod}
}

// inValues says where an object's settings are edited, and how the edit gets to the cluster.
func (s *snapshot) inValues(o *object, edit string) string {
	return steps(
		fmt.Sprintf("%s in the values of %s (%s), then:", edit, o.release, o.release.Position),
		s.keelson("apply", o.release.Target.Target),
	)
}
