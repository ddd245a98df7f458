package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
)

// access is one permission, spelt as a SelfSubjectAccessReview takes it.
type access struct {
	Namespace string `json:"namespace"`
	Group     string `json:"group"`
	Resource  string `json:"resource"`
	Verb      string `json:"verb"`
}

func (a access) resource() string { return strings.TrimSuffix(a.Resource+"."+a.Group, ".") }

// forDiff reports whether even a diff needs the permission.
func (a access) forDiff() bool {
	return (a.Verb == "get" || a.Verb == "list") && a.Resource != "leases"
}

// may asks the server whether these credentials have a permission. The server stores nothing.
func (s *snapshot) may(ctx context.Context, a access) (bool, error) {
	ref := model.Ref{APIVersion: "authorization.k8s.io/v1", Kind: "SelfSubjectAccessReview"}
	var attributes map[string]any
	if err := decode(a, &attributes); err != nil {
		return false, err
	}
	answer, err := s.Client.Create(ctx, ref, map[string]any{
		"apiVersion": ref.APIVersion, "kind": ref.Kind, "spec": map[string]any{"resourceAttributes": attributes},
	}, cluster.Real)
	return diff.Fields("status", "allowed").Get(answer) == true, err
}

func (s *snapshot) gatherAccess(ctx context.Context) {
	// One question settles it for an administrator.
	if all, err := s.may(ctx, access{Group: "*", Resource: "*", Verb: "*"}); err != nil {
		s.note("which permissions are missing", err.Error())
		return
	} else if all {
		return
	}
	parallel(s.needed(), func(a access) {
		if allowed, err := s.may(ctx, a); err != nil {
			s.note("which permissions are missing", err.Error())
		} else if !allowed {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.denied = append(s.denied, a)
		}
	})
}

// needed lists what apply asks for: see docs/reference/permissions.md.
func (s *snapshot) needed() []access {
	set := map[access]bool{}
	need := func(ref model.Ref, verbs string) {
		if resource, known := s.Client.APIs().Resource(ref); known {
			for verb := range strings.FieldsSeq(verbs) {
				set[access{ref.Namespace, resource.Group, resource.Resource, verb}] = true
			}
		}
	}
	const onObjects = "get watch create patch delete"
	onLeases := "get create update delete"
	if s.Shared {
		onLeases += " list"
	}
	for _, r := range s.releases {
		need(model.Ref{APIVersion: "v1", Kind: "Secret", Namespace: r.ID.Namespace}, "get list create update patch delete")
		need(model.Ref{APIVersion: "coordination.k8s.io/v1", Kind: "Lease", Namespace: r.ID.Namespace}, onLeases)
		for _, o := range r.objects {
			if !o.former {
				need(o.ref, onObjects)
			}
		}
		if r.Step == nil {
			continue
		}
		if r.Step.CreateNamespace {
			need(model.Ref{APIVersion: "v1", Kind: "Namespace"}, "create")
		}
		planned := slices.Concat(r.Step.CRDs, r.Step.Manifest)
		for _, hook := range slices.Concat(r.Step.PreHooks, r.Step.PostHooks) {
			planned = append(planned, hook.Objects...)
		}
		for _, o := range planned {
			need(o.Ref, onObjects)
		}
	}
	return slices.Collect(maps.Keys(set))
}

// missingPermissions gives a finding for each namespace, with the rules that its Role lacks.
func (s *snapshot) missingPermissions(forDiff bool, message string) (found []Finding) {
	verbs := map[string]map[access][]string{}
	for _, a := range s.denied {
		if a.forDiff() != forDiff {
			continue
		}
		if verbs[a.Namespace] == nil {
			verbs[a.Namespace] = map[access][]string{}
		}
		on := access{Group: a.Group, Resource: a.Resource}
		verbs[a.Namespace][on] = append(verbs[a.Namespace][on], a.Verb)
	}
	byResource := func(a, b access) int { return cmp.Compare(a.resource(), b.resource()) }
	for _, namespace := range slices.Sorted(maps.Keys(verbs)) {
		f := Finding{Object: "Namespace " + namespace, Message: message, Fix: "add to this user's Role in the namespace:"}
		if namespace == "" {
			f = Finding{Message: message, Fix: "add to this user's ClusterRole:"}
		}
		for _, on := range slices.SortedFunc(maps.Keys(verbs[namespace]), byResource) {
			names := strings.Join(slices.Sorted(slices.Values(verbs[namespace][on])), ", ")
			f.Evidence = append(f.Evidence, fmt.Sprintf("may not %s %s", names, on.resource()))
			f.Fix += fmt.Sprintf("\n- {apiGroups: [%q], resources: [%s], verbs: [%s]}", on.Group, on.Resource, names)
		}
		found = append(found, f)
	}
	return found
}
