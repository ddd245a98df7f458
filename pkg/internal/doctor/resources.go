package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/gate"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/planner"
)

const (
	inClusterServer = "https://kubernetes.default.svc"
	inClusterName   = "in-cluster"
	// listFrom is the number of objects of one kind from which a list is cheaper than a request for each.
	listFrom = 30
)

// registered returns the cluster Secrets that an Application's destination names.
func (s *snapshot) registered(a *application) (found []*argoSecret) {
	to := a.Spec.Destination
	for _, secret := range s.secrets {
		if secret.kind != "cluster" || secret.ref.Namespace != a.argoNamespace {
			continue
		}
		byServer := to.Server != "" && secret.server() == strings.TrimRight(to.Server, "/")
		byName := to.Server == "" && to.Name != "" && secret.data["name"] == to.Name
		if byServer || byName {
			found = append(found, secret)
		}
	}
	return found
}

// findDestination finds the cluster of this run that an Application deploys to. It matches the
// server's address, or the context's name, which for EKS is the ARN that Argo CD has. Failing that it
// matches the cluster's name, since Argo CD often reaches a cluster at another address than we do.
func (s *snapshot) findDestination(a *application, fleet []*snapshot) {
	server := strings.TrimRight(a.Spec.Destination.Server, "/")
	name := a.Spec.Destination.Name
	if found := s.registered(a); len(found) > 0 {
		server = found[0].server()
		name = found[0].data["name"]
	}
	if server == inClusterServer || server == "" && name == inClusterName {
		a.destination = s
		return
	}
	address := func(text string) string {
		return strings.TrimSuffix(strings.ToLower(strings.TrimRight(text, "/")), ":443")
	}
	for _, other := range fleet {
		if server != "" && (address(other.Client.Host) == address(server) || other.Cluster.Context == server) {
			a.destination = other
			a.byName = false
			return
		}
		if name != "" && (other.Cluster.Name == name || other.Cluster.Context == name) {
			a.destination = other
			a.byName = true
		}
	}
}

// resourceKind is one kind on one cluster.
type resourceKind struct {
	from *snapshot
	kind model.Ref
}

// gatherResources reads the live resources that can show a false green, or explain a sync loop or what does not end.
func (s *snapshot) gatherResources(ctx context.Context, fleet []*snapshot) {
	if s.options.Checker == nil && len(s.applications) > 0 {
		s.note("whether Applications are falsely green", "the health bundles cannot be loaded")
	}
	wants := map[resourceKind][]*resource{}
	for _, a := range s.applications {
		s.findDestination(a, fleet)
		if op := a.running(); op != nil && op.waitsForWindow() {
			s.note("how the sync of "+a.String()+" ends", "it waits for a sync window")
		}
		for _, r := range a.Status.Resources {
			if !s.needsLive(a, r) {
				continue
			}
			if a.destination == nil {
				destination := cmp.Or(a.Spec.Destination.Name, a.Spec.Destination.Server)
				s.note("the resources of Applications on "+destination, "it is not a connected cluster of this run")
				continue
			}
			key := resourceKind{a.destination, model.Ref{APIVersion: r.ref().APIVersion, Kind: r.Kind}}
			wants[key] = append(wants[key], r)
		}
	}
	parallel(slices.Collect(maps.Keys(wants)), func(key resourceKind) { s.readResources(ctx, key, wants[key]) })
	parallel(s.applications, func(a *application) { s.judgeResources(ctx, a) })
}

// needsLive reports whether a rule will look at the live object of a resource.
func (s *snapshot) needsLive(a *application, r *resource) bool {
	checker := s.options.Checker
	mayBeFalseGreen := checker != nil && a.Status.Health.Status == health.Healthy && !r.Hook && checker.Policy(r.Group, r.Kind).Gated
	return mayBeFalseGreen || r.awaited || s.stuckDeleting(a) || r.Status == "OutOfSync" && a.repeats() > 0
}

// judgeResources runs our health checks on the resources that were read. It forgets those that may not be the Application's.
func (s *snapshot) judgeResources(ctx context.Context, a *application) {
	judge := &gate.Gate{Checker: s.options.Checker, Options: model.Options{WaitForJobs: true}}
	for _, r := range a.Status.Resources {
		if r.live != nil && a.byName && !a.tracks(r) {
			r.live, r.read = nil, false
			s.note("some resources of Applications on "+a.destination.Cluster.Name,
				"only its name matches their destination, and its objects lack their tracking marks")
		}
		if r.live != nil && judge.Checker != nil {
			r.verdict = judge.Judge(ctx, gate.Object{Ref: r.ref(), Live: r.live})
		}
		if r.live != nil && (r.awaited || s.stuckDeleting(a)) {
			a.destination.findBlockage(ctx, r)
		}
	}
}

// tracks reports whether a live resource has the Application's tracking annotation or label.
func (a *application) tracks(r *resource) bool {
	name := cmp.Or(planner.TrackedBy(r.ref(), nil, r.live), diff.Label(r.live, "app.kubernetes.io/instance"))
	return name == a.ref.Name || name == a.ref.Namespace+"_"+a.ref.Name
}

func (s *snapshot) readResources(ctx context.Context, key resourceKind, resources []*resource) {
	client := key.from.Client
	if kind, served := client.APIs().Served(key.kind); served && len(resources) >= listFrom {
		byKey := map[model.Key][]*resource{}
		for _, r := range resources {
			byKey[r.ref().Key()] = append(byKey[r.ref().Key()], r)
		}
		err := list(ctx, client, kind, metav1.ListOptions{}, func(u *unstructured.Unstructured) bool {
			for _, r := range byKey[refOf(u).Key()] {
				r.live = u.Object
			}
			return true
		})
		if err == nil { // otherwise single objects may still be readable
			for _, r := range resources {
				r.read = true
			}
			return
		}
	}
	parallel(resources, func(r *resource) {
		var err error
		r.live, err = get(ctx, client, r.ref())
		r.read = err == nil
		if err != nil {
			s.noteFailedRead(fmt.Sprintf("%s resources of Applications on %s", r.Kind, key.from.Cluster.Name), err)
		}
	})
}

// listResources tells each destination which of its objects Applications count as theirs.
func (s *snapshot) listResources() {
	for _, a := range s.applications {
		for _, r := range a.Status.Resources {
			if a.destination != nil && !a.byName {
				a.destination.listed[r.ref().Key()] = a
			}
		}
	}
}
