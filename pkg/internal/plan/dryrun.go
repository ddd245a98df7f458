package plan

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
)

// dryRunCache keeps the dry runs that passed, so that planning a target again under its
// Lease repeats only those whose object or payload has moved.
type dryRunCache struct{ results sync.Map }

type dryRunKey struct {
	ref     model.Ref
	version string
	mode    cluster.Mode
	payload [sha256.Size]byte
}

func (b *builder) cached(o *Object, mode cluster.Mode, payload []byte, run func() (map[string]any, error)) (map[string]any, error) {
	key := dryRunKey{o.Ref, diff.Meta(o.Live, "resourceVersion"), mode, sha256.Sum256(payload)}
	if result, ok := b.Planner.dryRuns.results.Load(key); ok {
		return result.(map[string]any), nil
	}
	result, err := run()
	if cluster.Denied(err) {
		b.Planner.readOnly.Store(true)
	}
	// What a need installs, a webhook for one, can change the answer.
	if err == nil && !b.needsChange() {
		b.Planner.dryRuns.results.Store(key, result)
	}
	return result, err
}

func (b *builder) dryPatch(ctx context.Context, o *Object, patch []byte, mode cluster.Mode) (map[string]any, error) {
	return b.cached(o, mode, patch, func() (map[string]any, error) { return b.Planner.Client.Patch(ctx, o.Ref, patch, mode) })
}

func (b *builder) dryCreate(ctx context.Context, o *Object) error {
	payload, err := json.Marshal(o.Body)
	if err != nil {
		return err
	}
	_, err = b.cached(o, cluster.StrictDryRun, payload, func() (map[string]any, error) {
		_, err := b.Planner.Client.Create(ctx, o.Ref, o.Body, cluster.StrictDryRun)
		if apierrors.IsAlreadyExists(err) {
			err = nil // the server says so only after the object has passed every check
		}
		return nil, err
	})
	return err
}

func (b *builder) validates() bool {
	return !b.options.DisableValidation && (!b.options.DisableValidationOnInstall || !b.FirstInstall) && b.undo == nil
}

// definitionPending reports whether the object's CRD is yet to be written, so that the server
// cannot judge the object.
func (b *builder) definitionPending(o *Object) bool {
	if resource, known := b.apis.Resource(o.Ref); !known || resource.Planned {
		return true
	}
	if o.Ref.IsCRD() {
		return false
	}
	return slices.ContainsFunc(slices.Concat(b.CRDs, b.Manifest), func(crd *Object) bool {
		return crd.Ref.IsCRD() && crd.Change != "" && defines(crd.Body, o.Ref)
	})
}

func defines(crd map[string]any, ref model.Ref) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(cluster.KindsOf(crd))), func(kind schema.GroupVersionKind) bool {
		return ref.Is(kind.Group, kind.Kind)
	})
}

// checkCreate is the preflight of a new object.
func (b *builder) checkCreate(ctx context.Context, o *Object) error {
	if b.definitionPending(o) {
		o.Unchecked = b.validates()
		b.restsOn(b.id)
		return nil
	}
	if !b.validates() {
		return nil
	}
	// The server checks permission, and then the namespace, before it looks at the object.
	var err error
	if b.CreateNamespace && o.Ref.Namespace == b.id.Namespace {
		_, err = b.homeless.Do(model.Ref{APIVersion: o.Ref.APIVersion, Kind: o.Ref.Kind}, func() (struct{}, error) { return struct{}{}, b.dryCreate(ctx, o) })
	}
	if !cluster.MissingNamespace(err) {
		err = b.dryCreate(ctx, o)
	}
	if !cluster.MissingNamespace(err) {
		return b.judge(o, err)
	}
	namespace := model.Key{Kind: "Namespace", Name: o.Ref.Namespace}
	own := o.Ref.Namespace == b.id.Namespace || slices.ContainsFunc(allObjects(b.manifest), isNamespace(o.Ref.Namespace))
	provider, provided := b.Planner.run.provider(namespace, b.id)
	if !provided {
		provider, provided = b.Planner.run.namespaces[o.Ref.Namespace]
	}
	switch {
	case own || b.needsChange():
		b.restsOn(b.id)
	case provided && !b.atTurn:
		b.restsOn(provider)
	default:
		return fmt.Errorf("the namespace %s does not exist; create it, or list the release that does under needs", o.Ref.Namespace)
	}
	// What is wrong with the object itself shows in any namespace.
	elsewhere := &Object{Ref: o.Ref, Body: diff.Fields("metadata", "namespace").Set(o.Body, metav1.NamespaceDefault)}
	elsewhere.Ref.Namespace = metav1.NamespaceDefault
	if _, err := b.Planner.Client.Create(ctx, elsewhere.Ref, elsewhere.Body, cluster.StrictDryRun); cluster.Malformed(err) {
		return b.judge(o, err)
	}
	return nil
}

// checkUpdate asks the server what a patch would make of the object. Where it cannot be
// asked, the local merge stands in for its answer.
func (b *builder) checkUpdate(ctx context.Context, o *Object, comparison *diff.Comparison, patch []byte) error {
	var result map[string]any
	var err error
	if b.definitionPending(o) {
		o.Unchecked = b.validates()
		b.restsOn(b.id)
	} else if b.validates() {
		result, err = b.dryPatch(ctx, o, patch, cluster.StrictDryRun)
	} else if result, err = b.dryPatch(ctx, o, patch, cluster.DryRun); cluster.ImmutableFields(err) == nil {
		err = nil
	}
	comparison.DropAdoptedEdits(result)
	if fields := cluster.ImmutableFields(err); fields != nil {
		o.Body = comparison.Replacement()
		o.Change, o.result = model.ChangeReplace, comparison.Merged
		o.note = strings.Join(fields, ", ") + " cannot be changed in place"
		// Nothing is deleted unless its successor would be accepted.
		if err = b.dryCreate(ctx, o); !b.validates() || strings.Contains(fmt.Sprint(err), "already allocated") {
			err = nil
		}
		return b.judge(o, err)
	}
	if o.result = comparison.Merged; result != nil {
		o.result = diff.WithoutServerFields(result)
	}
	if len(diff.Changes(diff.WithoutServerFields(o.Live), o.result)) > 0 {
		o.Change = model.ChangeUpdate
	}
	return b.judge(o, err)
}

// judge says whether a failed dry run means that the real write would fail.
func (b *builder) judge(o *Object, err error) error {
	kind := schema.GroupKind{Group: o.Ref.Group(), Kind: o.Ref.Kind}
	switch definer, _ := b.Planner.run.definer(o.Ref, b.id); {
	case err == nil:
		return nil
	case cluster.Denied(err) && !b.Planner.options.Writing:
		return nil
	case cluster.Denied(err):
		return fmt.Errorf("%w; grant it, or run diff, which needs no write permission", err)
	case !b.atTurn && b.Planner.run.changedKinds[kind] && definer != b.id:
		b.restsOn(definer) // the new CRD may accept it
		return nil
	case cluster.Malformed(err):
		return errors.New("the API server rejects it: " + cluster.Describe(err))
	case apierrors.IsNotFound(err) || apierrors.IsForbidden(err) && mentionsAny(err, "not found", "no PriorityClass"):
		return nil // it refers to something that is written before it, a service account, say
	case apierrors.IsInternalError(err) || mentionsAny(err, "does not support dry run"):
		// A webhook is down, and this very release may be its repair.
		b.warn("%s could not be checked in advance: %s", o.Ref, cluster.Describe(err))
		return nil
	case b.needsChange():
		b.warn("%s is rejected for now, and is checked again after the needs: %s", o.Ref, cluster.Describe(err))
		return nil
	case apierrors.ReasonForError(err) == metav1.StatusReasonUnknown && !mentionsAny(err, "denied the request"):
		return fmt.Errorf("dry run: %w", err)
	default:
		return fmt.Errorf("the API server rejects it: %s; if that is only because the rest of the release is not there yet, set disableValidation: true", cluster.Describe(err))
	}
}

func mentionsAny(err error, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(err.Error(), phrase) })
}
