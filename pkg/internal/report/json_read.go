package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// ReadJSON reads what JSON printed, in this version of Keelson or in an earlier one. Its errors are
// worded to follow the file's name.
func ReadJSON(text []byte) (plan.Run, error) {
	var header struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal(text, &header); err != nil {
		return plan.Run{}, Damaged(err)
	}
	if header.Version > planVersion {
		return plan.Run{}, fmt.Errorf("has format %d, and this Keelson reads up to %d; upgrade Keelson", header.Version, planVersion)
	}
	// This decoder keeps whole numbers as integers, as they are in the objects of a fresh plan.
	var doc document
	if err := cmp.Or(utiljson.Unmarshal(text, &doc), doc.check(text)); err != nil {
		return plan.Run{}, Damaged(err)
	}
	return doc.run(), nil
}

// Damaged is the error for a file that cannot be read as a plan.
func Damaged(cause error) error {
	return fmt.Errorf("is damaged, or is no plan (%w); fetch it again, or make a new plan with `keelson diff --out`", cause)
}

func (d document) check(text []byte) error {
	if d.Version < 1 || d.Targets == nil || d.Notes == nil {
		return errors.New("it lacks the fields of one")
	}
	// The first release of Keelson wrote neither an ID nor a checksum.
	if d.ID == "" && d.Checksum == "" {
		return nil
	}
	checksum, err := checksumOf(text)
	if err == nil && checksum != d.Checksum {
		return errors.New("it was changed after it was written")
	}
	return err
}

func (d document) run() plan.Run {
	run := plan.Run{Applied: d.Applied, Outcomes: convert(d.Targets, jsonTarget.outcome)}
	run.Plan = &plan.Plan{
		Header: d.header(),
		Steps:  convert(run.Outcomes, stepOf),
		Edges: convert(d.Edges, func(e jsonEdge) plan.Edge {
			return plan.Edge{From: plan.Node(e.From), To: plan.Node(e.To), Kind: e.Kind}
		}),
		Rollouts: convert(d.Rollouts, jsonRollout.rollout),
		Orphans:  convert(d.Orphans, jsonID.id),
		Notes:    d.Notes,
		Warnings: d.Warnings,
	}
	for _, claim := range d.Claims {
		if claim != nil {
			run.Claims = append(run.Claims, claim.claim())
		}
	}
	for _, outcome := range run.Outcomes {
		run.Applied = run.Applied || outcome.Result == plan.Done || outcome.Result == plan.Refused
	}
	return run
}

// stepOf drops the reason why a step was skipped, which is no error of its plan.
func stepOf(o *plan.Outcome) *plan.Step {
	step := o.Step
	if o.Result != plan.Failed {
		step.Error = ""
	}
	return &step
}

func (d document) header() plan.Header {
	header := plan.Header{
		ID:       d.ID,
		Commit:   d.Commit,
		Created:  d.Created,
		State:    d.State,
		Clusters: convert(d.Clusters, func(c jsonCluster) plan.Cluster { return plan.Cluster(c) }),
		Selection: plan.Selection{
			Environment:      d.Selection.Environment,
			Clusters:         d.Selection.Clusters,
			Selectors:        d.Selection.Selectors,
			Needs:            d.Selection.Needs,
			SkipCRDs:         d.Selection.SkipCRDs,
			NoHooks:          d.Selection.NoHooks,
			RequirePromotion: d.Selection.RequirePromotion,
			SkipSchema:       d.Selection.SkipSchema,
			Overrides:        d.Selection.Overrides,
		},
		Consent: model.Consent{
			AllowDelete:      d.Consent.AllowDelete,
			AllowOlderCommit: d.Consent.AllowOlderCommit,
			OverwriteDrift:   d.Consent.OverwriteDrift,
			Prune:            d.Consent.Prune,
			StealClaims:      d.Consent.StealClaims,
			TakeOwnership:    d.Consent.TakeOwnership,
		},
	}
	if d.Selection.Changed != nil {
		header.Selection.Changed = convert(d.Selection.Changed, jsonID.id)
	}
	return header
}

func (r jsonRollout) rollout() plan.Rollout {
	return plan.Rollout{Environment: r.Environment, Rollout: model.Rollout{
		Waves:       r.Waves,
		Soak:        time.Duration(r.SoakSeconds * float64(time.Second)),
		MaxFailures: r.MaxFailures,
		RollBack:    r.OnFailure == onFailureRollback,
	}}
}

func (j jsonID) id() model.ID { return model.ID(j) }

func (t jsonTarget) outcome() *plan.Outcome {
	step := plan.Step{
		Target:          &model.Target{ID: t.id(), Environment: t.Environment},
		Action:          t.Action,
		Reason:          t.Reason,
		Error:           t.Error,
		Provisional:     t.Provisional,
		Adopt:           t.Adopt,
		CreateNamespace: t.CreateNamespace,
		Chart:           t.Chart.Name,
		From:            t.Chart.Installed,
		To:              t.Chart.Version,
		Revision:        t.Revision,
		RollbackTo:      t.RollbackTo,
		Dependencies:    plan.Dependencies{Wave: t.Wave},
		Holding:         plan.Holding{Hold: t.Hold.hold(), Held: t.Held, Withheld: t.Withheld, HoldChange: t.HoldChange},
		Objects:         convert(t.Objects, jsonObject.object),
		Refusals:        convert(t.Refusals, func(r jsonRefusal) plan.Refusal { return plan.Refusal(r) }),
		Notes:           t.Notes,
		Warnings:        t.Warnings,
		Fingerprint:     t.Fingerprint.decode(),
	}
	step.Overridden = t.Drifted && !step.Drifted()
	if t.Claim != nil {
		step.Claiming = plan.Claiming{Claim: t.Claim.claim(), StealsClaim: t.StealsClaim}
	}
	step.SkippedForClaim = t.SkippedForClaim
	step.PromotionBlock = (*plan.Refusal)(t.HeldBack)
	return &plan.Outcome{
		Step:       step,
		Result:     t.Result,
		Health:     model.Health{Status: t.Health.Status, Message: t.Health.Message, NotGated: t.Health.NotGated},
		Started:    t.Started,
		Duration:   time.Duration(t.Milliseconds) * time.Millisecond,
		ChartNotes: t.ChartNotes,
	}
}

func (o jsonObject) object() plan.Object {
	return plan.Object{
		Ref:         model.Ref{APIVersion: o.APIVersion, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name},
		Change:      o.Change,
		Hook:        o.Hook,
		Note:        o.Note,
		Hunks:       convert(o.Hunks, func(h jsonHunk) model.Hunk { return model.Hunk{Path: h.Path, Lines: convert(h.Lines, readLine)} }),
		Fields:      convert(o.Fields, func(f jsonField) plan.Field { return plan.Field(f) }),
		After:       o.After,
		Drift:       convert(o.Drift, jsonDrift.drift),
		LabelsOnly:  o.LabelsOnly,
		Restarts:    o.Restarts,
		IgnoreRule:  o.IgnoreRule,
		Fingerprint: plan.ObjectFingerprint(o.Fingerprint),
	}
}

func (d jsonDrift) drift() plan.Drift {
	drift := plan.Drift{
		Path:        d.Path,
		Lines:       convert(d.Lines, readLine),
		Before:      d.Before,
		After:       d.After,
		Added:       d.Added,
		Removed:     d.Removed,
		Manager:     d.Manager,
		Time:        d.Time,
		Overwritten: d.Overwritten,
	}
	if v := d.Values; v != nil {
		at := model.Position{File: v.File, Line: v.Line}
		drift.Backport = &plan.Backport{
			Key:         v.Key,
			Value:       v.Value,
			Remove:      v.Remove,
			At:          at,
			OtherFields: v.OtherFields,
			Caution:     v.Caution,
		}
	}
	return drift
}

func readLine(text string) model.Line {
	text = cmp.Or(text, " ")
	return model.Line{Op: text[0], Text: text[1:]}
}

func (f jsonStepFingerprint) decode() plan.StepFingerprint {
	return plan.StepFingerprint{
		KeySource:    plan.KeySource{Revision: f.KeyRevision, Namespace: f.KeyNamespace},
		KeyCheck:     f.KeyCheck,
		Inputs:       f.Inputs,
		BaseRevision: f.BaseRevision,
		Unstable: convert(f.Unstable, func(u jsonUnstable) plan.UnstableField {
			return plan.UnstableField{Slot: u.Slot, Path: convert(u.Path, func(s jsonSegment) diff.Segment { return diff.Segment(s) })}
		}),
	}
}

func (c *jsonClaim) claim() *model.Claim {
	return &model.Claim{
		Target: c.id(), Environment: c.Environment,
		Branch: c.Branch, Commit: c.Commit, Author: c.Author, Expires: c.Expires,
	}
}
