package report

import (
	"encoding/json"
	"io"
	"time"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// JSON prints a plan, or what became of it, as one document.
func JSON(out io.Writer, run plan.Run, mask func(string) string) error {
	doc := masker(mask).document(run)
	text, err := json.Marshal(doc)
	if err != nil {
		return err
	}
	doc.Checksum, err = checksumOf(text)
	if err != nil {
		return err
	}
	return Encode(out, doc)
}

// masker hides secrets in each free text before it is encoded, since a filter on the encoded
// text could break its syntax.
type masker func(string) string

func (mask masker) texts(texts []string) []string { return convert(texts, mask) }

func (mask masker) id(id model.ID) jsonID {
	return jsonID{mask(id.Cluster), mask(id.Namespace), mask(id.Name)}
}

func (mask masker) health(h model.Health) jsonHealth {
	return jsonHealth{h.Status, mask(h.Message), mask.texts(h.NotGated)}
}

func (mask masker) document(run plan.Run) document {
	return document{
		Version: planVersion,
		ID:      run.ID,
		Commit:  run.Commit,
		Created: run.Created.UTC().Truncate(time.Second),
		State:   mask(run.State),
		Clusters: convert(run.Clusters, func(c plan.Cluster) jsonCluster {
			return jsonCluster{mask(c.Name), c.UID, mask(c.Server)}
		}),
		Selection: mask.selection(run.Selection),
		Consent: jsonConsent{
			AllowDelete:      mask.texts(run.Consent.AllowDelete),
			AllowOlderCommit: mask.texts(run.Consent.AllowOlderCommit),
			OverwriteDrift:   mask.texts(run.Consent.OverwriteDrift),
			Prune:            mask.texts(run.Consent.Prune),
			StealClaims:      mask.texts(run.Consent.StealClaims),
			TakeOwnership:    mask.texts(run.Consent.TakeOwnership),
		},
		Applied: run.Applied,
		Targets: convert(run.Outcomes, func(o *plan.Outcome) jsonTarget { return mask.target(o, !run.Applied) }),
		Edges: convert(run.Edges, func(e plan.Edge) jsonEdge {
			return jsonEdge{mask(string(e.From)), mask(string(e.To)), e.Kind}
		}),
		Rollouts: convert(run.Rollouts, func(r plan.Rollout) jsonRollout {
			return jsonRollout{r.Environment, convert(r.Waves, mask.texts), r.Soak.Seconds(), r.MaxFailures, onFailure(r.Rollout)}
		}),
		Orphans:  convert(run.Orphans, mask.id),
		Claims:   convert(run.Claims, mask.claim),
		Notes:    mask.texts(run.Notes),
		Warnings: mask.texts(run.Warnings),
	}
}

func (mask masker) selection(s plan.Selection) jsonSelection {
	selection := jsonSelection{
		Environment:      s.Environment,
		Clusters:         mask.texts(s.Clusters),
		Selectors:        mask.texts(s.Selectors),
		Needs:            s.Needs,
		SkipCRDs:         s.SkipCRDs,
		NoHooks:          s.NoHooks,
		RequirePromotion: s.RequirePromotion,
		SkipSchema:       s.SkipSchema,
		Overrides:        mask.texts(s.Overrides),
	}
	if s.Changed != nil {
		selection.Changed = convert(s.Changed, mask.id)
	}
	return selection
}

func (mask masker) target(o *plan.Outcome, fingerprints bool) jsonTarget {
	target := jsonTarget{
		Environment:     o.Target.Environment,
		jsonID:          mask.id(o.Target.ID),
		Action:          o.Action,
		Reason:          mask(o.Reason),
		Provisional:     o.Provisional,
		Drifted:         o.Drifted(),
		Adopt:           o.Adopt,
		CreateNamespace: o.CreateNamespace,
		Chart:           jsonChart{o.Chart, o.To, o.From},
		Revision:        o.Revision,
		Refusals:        convert(o.Refusals, mask.refusal),
		Notes:           mask.texts(o.Notes),
		Warnings:        mask.texts(o.Warnings),
		Result:          o.Result,
		Error:           mask(o.Error),
		Started:         o.Started.UTC().Truncate(time.Millisecond),
		Milliseconds:    o.Duration.Milliseconds(),
		ChartNotes:      mask(o.ChartNotes),
		Health:          mask.health(o.Health),
		Claim:           mask.claim(o.Claim),
		SkippedForClaim: o.SkippedForClaim,
		StealsClaim:     o.StealsClaim,
		Wave:            o.Wave,
		RollbackTo:      o.RollbackTo,
		Hold:            mask.hold(o.Hold),
		Held:            o.Held,
		Withheld:        o.Withheld,
		HoldChange:      o.HoldChange,
		Objects:         convert(o.Objects, mask.object),
	}
	if o.PromotionBlock != nil {
		target.HeldBack = new(mask.refusal(*o.PromotionBlock))
	}
	if fingerprints {
		target.Fingerprint = encodeFingerprint(o.Fingerprint)
		for i, object := range o.Objects {
			target.Objects[i].Fingerprint = jsonObjectFingerprint(object.Fingerprint)
		}
	}
	return target
}

func (mask masker) refusal(r plan.Refusal) jsonRefusal {
	return jsonRefusal{mask(r.Object), mask(r.Reason), mask(r.Remedy), r.Flag}
}

func (mask masker) object(o plan.Object) jsonObject {
	after, _ := plan.MapTexts(o.After, mask).(map[string]any)
	return jsonObject{
		APIVersion: o.Ref.APIVersion,
		Kind:       o.Ref.Kind,
		Namespace:  mask(o.Ref.Namespace),
		Name:       mask(o.Ref.Name),
		Change:     o.Change,
		Hook:       o.Hook,
		Note:       mask(o.Note),
		Drift:      convert(o.Drift, mask.drift),
		IgnoreRule: mask(o.IgnoreRule),
		LabelsOnly: o.LabelsOnly,
		Restarts:   o.Restarts,
		Fields: convert(o.Fields, func(f plan.Field) jsonField {
			return jsonField{mask(f.Path), plan.MapTexts(f.Before, mask), plan.MapTexts(f.After, mask)}
		}),
		After: after,
		Hunks: convert(o.Hunks, func(h model.Hunk) jsonHunk { return jsonHunk{mask(h.Path), mask.lines(h.Lines)} }),
	}
}

func (mask masker) drift(d plan.Drift) jsonDrift {
	drift := jsonDrift{
		Path:        mask(d.Path),
		Manager:     d.Manager,
		Time:        d.Time,
		Added:       d.Added,
		Removed:     d.Removed,
		Overwritten: d.Overwritten,
		Lines:       mask.lines(d.Lines),
		Before:      plan.MapTexts(d.Before, mask),
		After:       plan.MapTexts(d.After, mask),
	}
	if b := d.Backport; b != nil {
		drift.Values = &jsonBackport{
			Found:       b.Key != "",
			Key:         mask(b.Key),
			Value:       plan.MapTexts(b.Value, mask),
			Remove:      b.Remove,
			File:        mask(b.At.File),
			Line:        b.At.Line,
			OtherFields: b.OtherFields,
			Caution:     mask(b.Caution),
		}
	}
	return drift
}

func (mask masker) lines(lines []model.Line) []string {
	return convert(lines, func(line model.Line) string { return string(line.Op) + mask(line.Text) })
}

func encodeFingerprint(f plan.StepFingerprint) jsonStepFingerprint {
	encoded := jsonStepFingerprint{
		KeyRevision:  f.KeySource.Revision,
		KeyNamespace: f.KeySource.Namespace,
		KeyCheck:     f.KeyCheck,
		Inputs:       f.Inputs,
		BaseRevision: f.BaseRevision,
	}
	for _, field := range f.Unstable {
		path := convert(field.Path, func(segment diff.Segment) jsonSegment { return jsonSegment(segment) })
		encoded.Unstable = append(encoded.Unstable, jsonUnstable{field.Slot, path})
	}
	return encoded
}
