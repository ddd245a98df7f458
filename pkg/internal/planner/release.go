package planner

import (
	"context"
	"slices"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/redact"
)

// Release is a step together with the records and objects that it writes. Unlike the step, those
// are not masked: they go to the cluster, and never to a report.
type Release struct {
	plan.Step
	Request Request
	// LoadErr is set if the request's chart could not be loaded.
	LoadErr error

	History helm.History
	// Previous is the last deployed revision, else the last. It is nil if there is none.
	Previous *helm.Record
	// Abandoned is the last revision, if a run left it unfinished.
	Abandoned *helm.Record
	// Record is the revision to store, for an install or an upgrade.
	Record *helm.Record
	Marks  helm.Marks
	// Confirmation is the run's stamp, if the run takes the last revision for its own without making a new one.
	Confirmation *model.Stamp
	// AsInstall is set if Helm is to see the revision as an install.
	AsInstall bool
	Contents

	// Replan goes on from these.
	rendering     rendering
	masking       *masking
	fingerprinter *fingerprinter

	// mask is made at its first use, since that may take more renders.
	mask func() func(string) string
	// chartNotes is nil if there are none to print.
	chartNotes func(context.Context) string
	// ruleEffects is set once the objects are gone.
	ruleEffects map[RulePart]bool
}

// WithoutObjects returns what is needed of a release that will not be written: its step, its marks, and the effects of its rules.
func (r *Release) WithoutObjects() *Release {
	return &Release{Step: r.Step, Request: r.Request, LoadErr: r.LoadErr, Marks: r.Marks, ruleEffects: r.RuleEffects()}
}

// Contents are the objects of a release.
type Contents struct {
	// CRDs come from crds/ and are written first.
	CRDs []*Object
	// Manifest has all of the release's objects, unchanged ones too.
	Manifest []*Object
	// Deletes are in the order of their removal.
	Deletes             []*Object
	PreHooks, PostHooks []*Hook
}

// Hook is a Helm hook that runs at Event.
type Hook struct {
	helm.Hook
	Event   helm.Event
	Objects []*Object
}

func (c Contents) all() []*Object {
	all := slices.Concat(c.CRDs, c.Manifest, c.Deletes)
	for _, hook := range slices.Concat(c.PreHooks, c.PostHooks) {
		all = append(all, hook.Objects...)
	}
	return all
}

// Standing returns the objects by which the release's health is judged before anything is written.
// One that someone has deleted, or a Job that is gone unseen, is among them, with no live version.
func (c Contents) Standing() []*Object {
	return slices.DeleteFunc(slices.Concat(c.Manifest, c.Deletes), func(o *Object) bool {
		return o.Live == nil && !o.deletedByHand && !o.runsAgain && !o.Unobserved
	})
}

// TakesOver reports whether any object of the manifest was there before this plan.
func (c Contents) TakesOver() bool {
	return slices.ContainsFunc(c.Manifest, func(o *Object) bool { return o.Live != nil })
}

// existingObjects leaves out the former hooks, which a rollback must make room for.
func (c Contents) existingObjects() map[model.Key]bool {
	existing := map[model.Key]bool{}
	for _, o := range c.Manifest {
		existing[o.Ref.Key()] = o.Live != nil && !isHook(o.Live)
	}
	return existing
}

// Mask hides the release's secrets, and whatever its Secrets hold, in a message about it.
func (r *Release) Mask(text string) string {
	if text == "" {
		return ""
	}
	return r.mask()(text)
}

// secretData returns a filter for what the release's Secrets hold.
func (r *Release) secretData() *redact.Redactor {
	id := r.Target.ID
	held := redact.New()
	held.Public(id.Cluster, id.Namespace, id.Name)
	for _, o := range r.all() {
		held.Public(o.Ref.Name)
		held.Add(diff.SecretValues(o.Body)...)
		held.Add(diff.SecretValues(o.Live)...)
	}
	return held
}

// Namespace is the object that CreateNamespace asks for. Its annotation lets a chart that renders
// the same namespace take it over.
func (r *Release) Namespace() (model.Ref, map[string]any) {
	name := r.Target.ID.Namespace
	return namespaceRef(name), map[string]any{
		"apiVersion": "v1",
		"kind":       "Namespace",
		"metadata": map[string]any{
			"name":        name,
			"labels":      map[string]any{"name": name}, // as Helm sets it
			"annotations": map[string]any{createdForAnnotation: r.Target.ID.Name},
		},
	}
}

func namespaceRef(name string) model.Ref {
	return model.Ref{APIVersion: "v1", Kind: "Namespace", Name: name}
}
