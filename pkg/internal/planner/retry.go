package planner

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson/keelson/pkg/internal/helm"
)

// Helm takes whatever follows a failed install for an upgrade. Keelson does so once the install has
// written objects: a database may have taken its password by then, and a second install would make
// another. An install that failed before that starts again, since its hooks have not done their work.

// hasWrittenObjects reports whether the revisions of a release that was never deployed got past their first hooks.
func (o observed) hasWrittenObjects(ctx context.Context) (bool, error) {
	// A record has only the last outcome of each hook, so one that has both events tells nothing.
	pre, post := helm.Install().Pre, helm.Install().Post
	ranAfter := func(hook helm.Hook) bool { return hook.HasRun() && hook.On(post) && !hook.On(pre) }
	failedBefore := func(hook helm.Hook) bool { return hook.Failed() && hook.On(pre) && !hook.On(post) }
	for _, record := range o.applied {
		if _, install := record.RenderedAs(); !install || record.Written || slices.ContainsFunc(record.Hooks, ranAfter) {
			return true, nil
		}
	}
	last := o.applied[len(o.applied)-1]
	if slices.ContainsFunc(last.Hooks, failedBefore) {
		return false, nil
	}
	// The record of a run that was killed does not say how far it got, so the cluster must.
	client := o.planner.client
	for _, object := range last.Objects {
		ref, served := client.APIs().Served(place(client.APIs(), o.id.Namespace, object.Ref))
		if !served || ref.Name == "" {
			continue
		}
		live, err := client.Get(ctx, ref)
		if err != nil {
			return false, fmt.Errorf("find out whether revision %d wrote %s: %w", last.Number, ref, err)
		}
		created := (&unstructured.Unstructured{Object: live}).GetCreationTimestamp()
		if owner, _ := o.ownerOf(live); owner == o.id && !created.Time.Before(o.applied[0].Created) {
			return true, nil
		}
	}
	return false, nil
}

// renderAs returns what .Release says in the next revision. As in Helm, every install calls itself revision 1.
func (o observed) renderAs() (revision int, install bool) {
	if o.installs() && !o.resumes {
		return 1, true
	}
	return o.history.Last().Number + 1, false
}
