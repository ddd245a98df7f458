package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/page"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// openVariants is how many variants a page may have before all of them start closed.
const openVariants = 25

// releases returns those in trouble first, then those that delete, then those that change.
func (b *pageBuilder) releases() (releases []page.Release) {
	groups := byRelease(b.Outcomes)
	for _, steps := range groups {
		slices.SortStableFunc(steps, func(x, y *plan.Outcome) int { return cmp.Compare(b.urgency(x), b.urgency(y)) })
	}
	slices.SortStableFunc(groups, func(x, y []*plan.Outcome) int { return cmp.Compare(b.urgency(x[0]), b.urgency(y[0])) })
	var open []*page.Variant
	for _, steps := range groups {
		release := b.release(steps)
		for i := range release.Variants {
			if release.Variants[i].Open {
				open = append(open, &release.Variants[i])
			}
		}
		releases = append(releases, release)
	}
	for _, variant := range open {
		variant.Open = b.full || len(open) <= openVariants
	}
	return releases
}

func (b *pageBuilder) urgency(s *plan.Outcome) int {
	return slices.Index([]bool{b.isInTrouble(s), deletes(s), s.Writes(), noteworthy(s), true}, true)
}

// likeness is equal for things that the page would show alike.
type likeness = [sha256.Size]byte

func likenessOf(parts ...any) likeness { return sha256.Sum256(fmt.Appendf(nil, "%#v", parts)) }

// draft is a variant whose objects are not yet grouped.
type draft struct {
	page.Variant
	first   *plan.Outcome
	objects []page.Object
	// likenesses has one for each object.
	likenesses []likeness
}

func (b *pageBuilder) release(steps []*plan.Outcome) page.Release {
	var drafts []*draft
	alike := map[likeness]*draft{}
	// holders spells, for each object, which variants have it.
	holders := map[likeness]string{}
	for _, s := range steps {
		d := b.draft(s)
		key := likenessOf(d.Variant, d.likenesses)
		if alike[key] == nil {
			alike[key] = d
			drafts = append(drafts, d)
			for _, object := range d.likenesses {
				holders[object] += fmt.Sprint(len(drafts), ",")
			}
		}
		alike[key].Clusters = append(alike[key].Clusters, b.clusterLink(s))
	}
	name, shown := steps[0].Target.ID.Release(), map[string]page.Link{}
	return page.Release{
		Link: page.Link{Text: name, To: b.anchor(name)},
		Variants: convert(drafts, func(d *draft) page.Variant {
			d.Groups = b.groups(d, holders, shown)
			return d.Variant
		}),
	}
}

// namedShared is how many objects the pointer to a shared group names.
const namedShared = 3

// groups puts together the objects that the same variants have. Only the first of those shows them, and notes that in shown.
func (b *pageBuilder) groups(d *draft, holders map[likeness]string, shown map[string]page.Link) (groups []page.Group) {
	indexes := make([]int, len(d.objects))
	for i := range indexes {
		indexes[i] = i
	}
	id := d.first.Target.ID
	for n, members := range groupBy(indexes, func(i int) string { return holders[d.likenesses[i]] }) {
		objects, key := convert(members, func(i int) page.Object { return d.objects[i] }), holders[d.likenesses[members[0]]]
		if first, known := shown[key]; known {
			names := convert(objects, func(o page.Object) string { return o.Text })
			groups = append(groups, page.Group{SameAs: &first, Label: objects[0].Label, Names: model.Few(names, namedShared)})
			continue
		}
		for i, o := range objects {
			objects[i].To = b.anchor(id.String() + "/" + strings.ReplaceAll(joinParts("/", o.Text, o.To), " ", "/"))
		}
		group := page.Group{ID: b.anchor(fmt.Sprintf("%s/%d", id, n+1)), Objects: objects}
		shown[key] = page.Link{Text: id.Cluster, To: group.ID}
		groups = append(groups, group)
	}
	return groups
}

// draft has nothing in its variant that names the cluster, so that equal ones can be found.
func (b *pageBuilder) draft(s *plan.Outcome) *draft {
	objects := slices.Clone(s.Objects)
	slices.SortStableFunc(objects, func(x, y plan.Object) int { return cmp.Compare(urgencyOfObject(x), urgencyOfObject(y)) })
	reason := s.Reason
	if reason == "not installed" || b.Applied && s.Result == plan.Done && s.RollbackTo == 0 { // it tells how things were before
		reason = ""
	}
	counts := objectsOf(s)
	if b.Applied {
		counts = ""
	}
	d := &draft{first: s, objects: convert(objects, func(o plan.Object) page.Object { return b.object(s, o) })}
	d.likenesses = convert(d.objects, func(o page.Object) likeness { return likenessOf(o) })
	d.Variant = page.Variant{
		Label:    b.cell(s).Label,
		Summary:  joinParts("; ", chartOf(s), reason, counts, s.Health.Status),
		Tags:     b.tags(s),
		Open:     noteworthy(s) || b.isInTrouble(s),
		Messages: b.messages(s),
		Notes:    s.ChartNotes,
	}
	return d
}

func urgencyOfObject(o plan.Object) int {
	if o.Hook != "" {
		return 5
	}
	loses := o.Change == plan.Delete || o.Change == plan.Replace
	return slices.Index([]bool{loses, len(o.Drift) > 0, o.Change == plan.Update && !o.LabelsOnly, o.Change == plan.Create, true}, true)
}

// object leaves in To only what tells a hook from an object of the same name.
func (b *pageBuilder) object(s *plan.Outcome, o plan.Object) page.Object {
	if hunks, folded, restarts := withoutVersionLabels(o); folded && !o.LabelsOnly && !b.full {
		o.Hunks, o.Note = hunks, joinParts("; ", o.Note, "its chart and version labels change too")
		o.Restarts = restarts
	}
	isShortChange := o.Change != plan.Create && !o.LabelsOnly && len(o.Hunks) > 0 && countLines(o.Hunks) <= maxLines
	object := page.Object{
		Link:   page.Link{Text: o.Ref.String(), To: o.Hook},
		Detail: o.Note,
		Hunks:  convert(o.Hunks, hunkForPage),
		Drift:  convert(o.Drift, func(d plan.Drift) page.Drift { return driftForPage(s, d) }),
		Open:   b.full || len(o.Drift) > 0 || isShortChange,
	}
	switch {
	case o.Hook != "":
		object.Label = page.Label{Text: "> " + o.Hook + " hook", Tone: page.Quiet}
	case o.Change == plan.Create:
		object.Label = page.Label{Text: "+ create", Tone: page.Good}
	case o.Change == plan.Delete:
		object.Label = page.Label{Text: "− delete", Tone: page.Bad}
	case o.Change == plan.Replace:
		object.Label = page.Label{Text: "−+ replace", Tone: page.Bad}
	case o.Change == plan.Drifted:
		object.Label = page.Label{Text: "! drift", Tone: page.Drifted}
	case o.LabelsOnly:
		object.Label = page.Label{Text: "~ labels only", Tone: page.Quiet}
	default:
		object.Label = page.Label{Text: "~ update", Tone: page.Changed}
	}
	if o.Restarts {
		object.Detail = joinParts("; ", object.Detail, "its pods restart")
	}
	if slices.ContainsFunc(o.Drift, func(d plan.Drift) bool { return !d.Overwritten }) {
		object.IgnoreRule = o.IgnoreRule
	}
	return object
}

func hunkForPage(hunk model.Hunk) page.Hunk {
	out := page.Hunk{Path: hunk.Path}
	for lines := dedent(hunk.Lines); len(lines) > 0; {
		op := lines[0].Op
		var texts []string
		for ; len(lines) > 0 && lines[0].Op == op; lines = lines[1:] {
			texts = append(texts, string(op)+" "+lines[0].Text)
		}
		out.Runs = append(out.Runs, page.Run{Added: op == '+', Removed: op == '-', Text: strings.Join(texts, "\n")})
	}
	return out
}

func driftForPage(s *plan.Outcome, d plan.Drift) page.Drift {
	what, fate := describeDrift(&s.Step, d)
	drift := page.Drift{Text: what + "; " + fate}
	if len(d.Lines) > 0 {
		drift.Hunk = hunkForPage(model.Hunk{Path: "- as it was applied, + as it is in the cluster", Lines: d.Lines})
	}
	if d.Backport != nil {
		drift.Advice = describeBackport(*d.Backport)
	}
	return drift
}
