package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
)

// load reads the release's history, and the revisions whose objects may be in the cluster.
func (b *builder) load(ctx context.Context) (err error) {
	if b.History, err = b.Planner.Store.History(ctx, b.id); err != nil {
		return err
	}
	if b.applied, b.deployed, err = b.readApplied(ctx, b.History); err != nil {
		return err
	}
	b.FirstInstall = !b.deployed
	b.Revision, b.RevisionStatus = b.History.Last().Number, string(b.History.Last().Status)
	if len(b.applied) > 0 {
		b.Previous = b.applied[len(b.applied)-1]
		if b.deployed {
			b.Previous = b.applied[0]
		}
		if last := b.applied[len(b.applied)-1]; last.Unfinished() {
			b.Abandoned = last
		}
		b.Chart, b.From = cmp.Or(b.Chart, b.Previous.ChartName), b.Previous.ChartVersion
	}
	// A revision that was fully written has replaced all before it.
	for i, record := range slices.Backward(b.applied) {
		if record.Written {
			b.applied = b.applied[i:]
			break
		}
	}
	b.Marks = helm.Marks{State: cmp.Or(b.Planner.options.State, b.History.Last().State), Cluster: b.id.Cluster, SecretPaths: b.secretPaths()}
	return nil
}

func (b *builder) readApplied(ctx context.Context, history helm.History) ([]*helm.Record, bool, error) {
	revisions, deployed := history.Applied()
	records := make([]*helm.Record, len(revisions))
	for i, revision := range revisions {
		var err error
		if records[i], err = b.Planner.Store.Read(ctx, revision); err != nil {
			return nil, false, err
		}
		b.learnStored(records[i], history)
	}
	return records, deployed, nil
}

// render renders the next revision, unless that has been done for the same APIs.
func (b *builder) render(ctx context.Context, apis *cluster.APIs) {
	names := apis.Names()
	if len(b.errs) > 0 || b.Input.Remove != "" || b.rendered != nil && slices.Equal(names, b.renderedFor) {
		return
	}
	b.apis, b.renderedFor = apis, names
	input := helm.Input{
		ID: b.id, Chart: b.Input.Chart, Values: b.Input.Values, Shape: b.Input.Shape, SkipSchema: b.options.SkipSchemaValidation,
		Capabilities: helm.Capabilities{KubeVersion: apis.Version, APIVersions: names},
		Revision:     b.History.Last().Number + 1, Install: b.FirstInstall, Lookup: b.lookup(ctx),
	}
	if b.rendered, b.renderErr = b.Planner.options.Engine.Render(ctx, input); b.renderErr == nil {
		b.ownCRDs = b.rendered.CRDs
	} else {
		b.ownCRDs, _ = b.Planner.options.Engine.CRDs(input) // renderErr tells the story
	}
}

// Render renders a target against the cluster as it is, for `template --validate`.
func (p *Planner) Render(ctx context.Context, input Input) (*helm.Rendered, error) {
	b := p.newBuilder(input)
	if err := b.load(ctx); err != nil {
		return nil, err
	}
	b.render(ctx, b.apis)
	b.render(ctx, b.apis.With(b.definitions()))
	return b.rendered, b.renderErr
}

func (b *builder) lookup(ctx context.Context) helm.Lookup {
	return func(ref model.Ref) (map[string]any, error) {
		b.lookedUp = true
		resource, known := b.apis.Resource(ref)
		switch {
		case resource.Planned || !known && !b.atTurn && (len(b.Input.Needs) > 0 || b.Target.Stage > 1):
			return nil, nil // the kind is yet to come
		case ref.Name == "":
			list, err := b.Planner.Client.List(ctx, ref, metav1.ListOptions{})
			if err != nil {
				return nil, err
			}
			for _, item := range list.Items {
				if item.Object["type"] != helm.RecordType {
					b.secrets.Add(diff.SecretValues(item.Object)...)
				}
			}
			return list.UnstructuredContent(), nil
		}
		object, err := b.Planner.Client.Get(ctx, ref)
		b.secrets.Add(diff.SecretValues(object)...)
		return object, err
	}
}

// definitions returns the CRDs that the target brings.
func (b *builder) definitions() (crds []map[string]any) {
	var objects []helm.Object
	if b.options.CRDs != model.CRDsSkip {
		objects = slices.Clone(b.ownCRDs)
	}
	if b.rendered != nil {
		objects = append(objects, allObjects(b.rendered.Manifest)...)
	}
	for _, object := range objects {
		if object.Ref.IsCRD() {
			crds = append(crds, object.Body)
		}
	}
	return crds
}

func allObjects(manifest *helm.Manifest) []helm.Object {
	objects := slices.Clone(manifest.Objects)
	for _, hook := range manifest.Hooks {
		objects = append(objects, hook.Objects...)
	}
	return objects
}

// decide gives the release its action, from the records alone.
func (b *builder) decide(ctx context.Context) error {
	if b.renderErr != nil {
		if b.Action = model.ActionInstall; b.History.Exists() {
			b.Action = model.ActionUpgrade
		}
		return nil // planObjects reports it, once it is known whether a need may cure it
	}
	last := b.History.Last()
	b.guardRecord(last)
	if b.Input.Remove != "" {
		b.To, b.Reason, b.manifest = "", "not installed", &helm.Manifest{}
		if len(b.History) > 0 {
			b.Action, b.Reason, b.phase = model.ActionUninstall, b.Input.Remove, helm.Uninstall()
		}
		return nil
	}
	b.Marks.ChartDigest = helm.ShortDigest(b.Input.Chart.Digest)
	switch {
	case !b.History.Exists():
		b.write(model.ActionInstall, "not installed")
	case last.Unfinished():
		b.write(model.ActionUpgrade, fmt.Sprintf("revision %d was left %s", last.Number, last.Status))
	case last.Written && b.canRegate(ctx):
		return nil
	case last.Status != helm.Deployed:
		b.write(model.ActionUpgrade, fmt.Sprintf("revision %d is %s", last.Number, last.Status))
	default:
		return b.decideDeployed(ctx)
	}
	// A rollback that timed out has written its objects all the same.
	ours, same, err := b.oursBeneath(ctx)
	if same && b.History.Exists() && !b.overwrite() && len(b.Refusals) == 0 {
		reason := fmt.Sprintf("revision %d, which is %s, was not made by Keelson, and applying would put revision %d back over it", last.Number, last.Status, ours)
		b.refuse(b.refusal(nil, reason, "finish it with helm, or change the state", overwriteDrift))
	}
	return err
}

// canRegate plans a revision that only failed its gate as if it were deployed, if the state
// is still the same. Unless a write turns up, planObjects makes it a second try of the gate.
func (b *builder) canRegate(ctx context.Context) bool {
	last := b.applied[len(b.applied)-1]
	if same, _ := b.sameAs(ctx, last); !same || b.Planner.options.Force {
		return false
	}
	b.Regate, b.manifest = true, last.Manifest
	return true
}

// regate keeps the post hooks, which have never run: they come after the gate.
func (b *builder) regate(ctx context.Context) {
	b.Record = b.applied[len(b.applied)-1]
	b.Action, b.phase = model.ActionUpgrade, helm.Phase{Post: helm.Upgrade().Post}
	if b.FirstInstall {
		b.phase.Post = helm.Install().Post
	}
	b.Reason = fmt.Sprintf("revision %d is failed but fully written, so it is only gated again", b.Record.Number)
	b.planHooks(ctx)
}

// oursBeneath returns our last revision, if someone else's lies on top of it, and whether the
// state is still what we applied then.
func (b *builder) oursBeneath(ctx context.Context) (number int, same bool, err error) {
	for _, revision := range slices.Backward(b.History) {
		if !revision.Ours {
			continue
		}
		if revision.Number == b.History.Last().Number {
			break
		}
		record, err := b.Planner.Store.Read(ctx, revision)
		if err != nil {
			return 0, false, err
		}
		b.learnStored(record, b.History)
		same, _ = b.sameAs(ctx, record)
		return revision.Number, same, nil
	}
	return 0, false, nil
}

func (b *builder) write(action model.Action, reason string) {
	b.Action, b.Reason, b.phase = action, reason, helm.Upgrade()
	b.Adopt, b.Overridden, b.Regate, b.Marks.Repeats = false, false, false, ""
	b.Marks.ChartDigest = helm.ShortDigest(b.Input.Chart.Digest)
	if !b.repair {
		b.manifest = b.rendered.Manifest
	}
	// Until one revision has been deployed, the install hooks have not all done their work.
	if b.FirstInstall {
		b.phase = helm.Install()
		if number := b.History.Last().Number + 1; number > 1 {
			b.Marks.Repeats = fmt.Sprintf("%d-install", number)
		}
	}
}

func (b *builder) decideDeployed(ctx context.Context) error {
	force := b.Planner.options.Force
	same, unstable := b.sameAs(ctx, b.Previous)
	if same && !force {
		b.manifest, b.repair = b.Previous.Manifest, len(unstable) > 0
		b.noteUnstable(unstable)
		last := b.History.Last()
		if b.Adopt = !last.Ours || last.State != b.Marks.State || last.Cluster != b.Marks.Cluster || !reflect.DeepEqual(last.SecretPaths, b.Marks.SecretPaths); b.Adopt {
			if b.Marks.Repeats = last.Repeats; !b.Previous.MadeFrom(b.rendered) {
				b.Marks.ChartDigest = ""
			}
		}
		return nil
	}
	if !same {
		if left, err := b.leaveForeignRevision(ctx); left || err != nil {
			return err
		}
	}
	switch {
	case same:
		b.write(model.ActionUpgrade, "sync")
	case b.Previous.ChartName != b.Chart:
		b.write(model.ActionUpgrade, "the chart was "+b.Previous.ChartName)
	case b.From != b.To:
		b.write(model.ActionUpgrade, "new chart version")
	default:
		b.write(model.ActionUpgrade, "the manifest changed")
	}
	return nil
}

// leaveForeignRevision keeps what someone did with Helm itself, such as a rollback in an
// incident, for as long as the state is what we last applied.
func (b *builder) leaveForeignRevision(ctx context.Context) (bool, error) {
	ours, same, err := b.oursBeneath(ctx)
	if ours == 0 {
		return false, err
	}
	what := fmt.Sprintf("revision %d (%s), which was not made by Keelson", b.Previous.Number, b.Previous.Description())
	switch {
	case !same:
		b.note("supersedes %s, because the state has changed since revision %d", what, ours)
		return false, nil
	case b.overwrite():
		b.note("overwrites %s", what)
		return false, nil
	default:
		b.manifest, b.Overridden = b.Previous.Manifest, true
		b.Reason = "left at " + what
		b.note("it stays until the state changes, or until --overwrite-drift=%s", quote(b.id))
		return true, nil
	}
}

// guardRecord refuses a release that is someone else's, for good or for the moment.
func (b *builder) guardRecord(last helm.Revision) {
	state := b.Planner.options.State
	if b.History.Exists() && last.State != "" && state != "" && last.State != state && !b.Planner.options.Consent.TakeOwnership.Covers(b.id) {
		b.refuse(b.refusal(nil, fmt.Sprintf("the release belongs to the state named %q", last.State), "remove it from one of the states", takeOwnership))
	}
	// Our own unfinished revisions need no such patience: the Lease says whether their run is alive.
	resumes := last.Status == helm.Uninstalling && b.Input.Remove != ""
	if age := time.Since(last.Created); last.Unfinished() && !last.Ours && !resumes && age < b.options.Timeout {
		b.refuse(model.Refusal{
			Reason: fmt.Sprintf("revision %d is %s, and another tool may still be writing it", last.Number, last.Status),
			Remedy: fmt.Sprintf("wait for it to end; Keelson takes over in %s, when it is older than the timeout", (b.options.Timeout - age).Round(time.Second)),
		})
	}
}

func (b *builder) overwrite() bool {
	return b.options.OverwriteDrift || b.Planner.options.Consent.OverwriteDrift.Covers(b.id)
}

// prepareRecord builds the revision to store, which also checks its size.
func (b *builder) prepareRecord() (err error) {
	switch {
	case b.Action == model.ActionNone || b.Action == model.ActionUninstall || b.Record != nil:
		return nil
	case b.repair:
		b.Record, b.Marks.Repeats = b.Previous.Again(), b.Previous.Repeated()
	default:
		b.Record, err = helm.NewRecord(b.rendered)
	}
	if b.Previous != nil && b.Previous.ServerSide {
		b.note("Helm 4 applied this release server-side; it returns to client-side apply")
	}
	return err
}

// checkNamespace finds out who makes the release's namespace, if it is not there.
func (b *builder) checkNamespace(ctx context.Context) error {
	if len(b.History) > 0 || !b.Writes() {
		return nil
	}
	ref := model.Ref{APIVersion: "v1", Kind: "Namespace", Name: b.id.Namespace}
	live, err := b.Planner.Client.Get(ctx, ref)
	switch provider, provided := b.Planner.run.provider(ref.Key(), b.id); {
	case live != nil || cluster.Denied(err): // a user with a Role cannot see namespaces
		return nil
	case err != nil:
		return fmt.Errorf("read %s: %w", ref, err)
	case b.options.CreateNamespace:
		b.CreateNamespace = true
		b.restsOn(b.id)
		b.note("creates the namespace %s", b.id.Namespace)
	case provided:
		b.restsOn(provider)
	case !b.needsChange():
		return errors.New("the namespace " + b.id.Namespace + " does not exist; create it, or set createNamespace: true")
	}
	return nil
}

// needsChange reports whether something that the step needs, or that is of an earlier stage, is
// still to be written, or one of the user's hooks to run, which may bring what it lacks.
func (b *builder) needsChange() bool {
	run := b.Planner.run
	return !b.atTurn && (b.Input.Hooked || precedes(run.firstChange[b.Target.Environment], b.Target) || run.changesAny(b.Input.Needs))
}
