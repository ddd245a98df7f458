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

func (b *pageBuilder) release(steps []*plan.Outcome) page.Release {
	name := steps[0].Target.ID.Release()
	release := page.Release{Link: page.Link{Text: name, To: b.anchor(name)}}
	variants, shown := map[likeness]int{}, map[likeness]page.Link{}
	for _, s := range steps {
		variant := b.variant(s)
		objects := convert(variant.Objects, func(o page.Object) likeness { return likenessOf(o) })
		alike := likenessOf(variant.Label, variant.Summary, variant.Tags, variant.Messages, variant.Notes, objects)
		if i, known := variants[alike]; known {
			release.Variants[i].Clusters = append(release.Variants[i].Clusters, b.clusterLink(s))
			continue
		}
		for i := range variant.Objects {
			o := &variant.Objects[i]
			o.To = b.anchor(s.Target.ID.String() + "/" + strings.ReplaceAll(joinParts("/", o.Text, o.To), " ", "/"))
			if first, known := shown[objects[i]]; known && len(o.Hunks)+len(o.Drift) > 0 {
				o.SameAs, o.Hunks, o.Drift, o.IgnoreRule = &first, nil, nil, ""
				o.Detail = joinParts("; ", o.Detail, "as on "+first.Text)
				o.Open = false
			} else {
				shown[objects[i]] = page.Link{Text: s.Target.ID.Cluster, To: o.To}
			}
		}
		variant.Clusters = []page.Link{b.clusterLink(s)}
		variants[alike] = len(release.Variants)
		release.Variants = append(release.Variants, variant)
	}
	return release
}

// variant has nothing that names the cluster, so that equal ones can be found.
func (b *pageBuilder) variant(s *plan.Outcome) page.Variant {
	objects := slices.Clone(s.Objects)
	slices.SortStableFunc(objects, func(x, y plan.Object) int { return cmp.Compare(urgencyOfObject(x), urgencyOfObject(y)) })
	reason := s.Reason
	if reason == "not installed" {
		reason = ""
	}
	counts := objectsOf(s)
	if b.Applied {
		counts = ""
	}
	return page.Variant{
		Label:    b.cell(s).Label,
		Summary:  joinParts("; ", chartOf(s), reason, counts, s.Health.Status),
		Tags:     b.tags(s),
		Open:     noteworthy(s) || b.isInTrouble(s),
		Messages: b.messages(s),
		Objects:  convert(objects, b.object),
		Notes:    s.ChartNotes,
	}
}

func urgencyOfObject(o plan.Object) int {
	if o.Hook != "" {
		return 5
	}
	loses := o.Change == plan.Delete || o.Change == plan.Replace
	return slices.Index([]bool{loses, len(o.Drift) > 0, o.Change == plan.Update && !o.LabelsOnly, o.Change == plan.Create, true}, true)
}

// object leaves in To only what tells a hook from an object of the same name.
func (b *pageBuilder) object(o plan.Object) page.Object {
	object := page.Object{
		Link:   page.Link{Text: o.Ref.String(), To: o.Hook},
		Detail: o.Note,
		Hunks:  convert(o.Hunks, hunkForPage),
		Drift:  convert(o.Drift, driftForPage),
		Open:   b.full || len(o.Drift) > 0 || o.Change != plan.Create && !o.LabelsOnly && len(o.Hunks) > 0 && countLines(o.Hunks) <= maxLines,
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
	if o.LabelsOnly && o.Restarts {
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

func driftForPage(d plan.Drift) page.Drift {
	var text strings.Builder
	p := Text{}.printer(&text)
	hunk := hunkForPage(model.Hunk{Lines: d.Lines})
	d.Lines = nil
	p.drift(d)
	p.backport(d.Backport)
	what, advice, _ := strings.Cut(text.String(), "\n")
	return page.Drift{Text: strings.TrimSpace(what), Advice: strings.TrimSpace(advice), Hunk: hunk}
}
