package guard

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// The guards in this file are for data that a write loses without deleting it itself.

// Dependent is a Secret or a claim that Kubernetes deletes because of a write.
type Dependent struct {
	Ref model.Ref
	// Kept is set if it has the resource policy keep.
	Kept bool
}

// DroppedField is a field that a CRD's new schema lacks, with the objects that hold it.
type DroppedField struct {
	Field   string
	Holders []model.Ref
}

// ordinals returns the first of a StatefulSet's, and the one after its last.
func ordinals(set map[string]any) (start, end int64) {
	start, _ = diff.Fields("spec", "ordinals", "start").Get(set).(int64)
	count, given := diff.Fields("spec", "replicas").Get(set).(int64)
	if !given {
		count = 1
	}
	return start, start + count
}

func deletesClaims(set map[string]any, when string) bool {
	return diff.Fields("spec", "persistentVolumeClaimRetentionPolicy", when).Text(set) == "Delete"
}

// ScalesDownWithClaims reports whether an update takes pods from a StatefulSet that deletes their claims then.
func ScalesDownWithClaims(live, result map[string]any) bool {
	oldStart, oldEnd := ordinals(live)
	start, end := ordinals(result)
	return deletesClaims(result, "whenScaled") && oldStart < oldEnd && (start > oldStart || end < oldEnd)
}

// FateOfClaim reports whether a claim is from one of a StatefulSet's templates, and whether a change to the set deletes it.
func FateOfClaim(claim string, change plan.Change, live, result map[string]any) (isOwn, isLost bool) {
	templates, _ := diff.Fields("spec", "volumeClaimTemplates").Get(live).([]any)
	for _, template := range templates {
		suffix, found := strings.CutPrefix(claim, diff.Fields("metadata", "name").Text(template)+"-"+diff.Meta(live, "name")+"-")
		ordinal, err := strconv.ParseInt(suffix, 10, 64)
		if !found || err != nil {
			continue
		}
		oldStart, oldEnd := ordinals(live)
		start, end := ordinals(result)
		hasPod := oldStart <= ordinal && ordinal < oldEnd
		if change == plan.Update {
			return true, hasPod && deletesClaims(result, "whenScaled") && (ordinal < start || ordinal >= end)
		}
		return true, hasPod && deletesClaims(live, "whenDeleted")
	}
	return false, false
}

// maxNamed is how many objects or fields one refusal lists.
const maxNamed = 8

func listSome[T any](items []T, spell func(T) string) string {
	var names []string
	for _, item := range items {
		names = append(names, spell(item))
	}
	return model.Few(names, maxNamed)
}

func checkDependents(c Consent, o Object) []plan.Refusal {
	cause := map[plan.Change]string{plan.Update: "scaling it down", plan.Replace: "replacing it", plan.Delete: "deleting it"}[o.Change]
	if o.RerunHook != "" {
		cause = "running it again as a " + o.RerunHook + " hook"
	}
	scales := o.Ref.Is("autoscaling", "HorizontalPodAutoscaler") && o.Change != plan.Delete
	if scales {
		cause = "its maxReplicas scales a StatefulSet down, which"
	}
	reason := func(dependents []Dependent) string {
		return cause + " makes Kubernetes delete " + listSome(dependents, func(d Dependent) string { return d.Ref.String() })
	}
	those := func(chosen func(Dependent) bool) []Dependent {
		return slices.DeleteFunc(slices.Clone(o.Dependents), func(d Dependent) bool { return !chosen(d) })
	}
	consent := func(dependents []Dependent) string {
		entries := listSome(dependents, func(d Dependent) string { return d.Ref.Kind + "/" + d.Ref.Name })
		return "add allowDelete: [" + entries + "] to the release"
	}
	if kept := those(func(d Dependent) bool { return d.Kept }); len(kept) > 0 {
		return []plan.Refusal{{Object: o.Ref.String(), Reason: reason(kept) + ", in spite of " + keepPolicy, Remedy: removeKeepPolicy}}
	}
	keep := "remove the owner references first"
	if o.Ref.Is("apps", "StatefulSet") || scales {
		keep = "apply a persistentVolumeClaimRetentionPolicy of Retain first"
	}
	// Whoever allows a replace expects the object back, and with its data.
	unnamed := those(func(d Dependent) bool { return o.Change == plan.Replace && d.Ref.Kind != "Secret" && !c.names(d.Ref) })
	if len(unnamed) > 0 {
		return []plan.Refusal{{Object: o.Ref.String(), Reason: reason(unnamed), Remedy: keep + ", or " + consent(unnamed)}}
	}
	lost := those(func(d Dependent) bool { return !c.MayDelete(d.Ref) })
	switch {
	case len(lost) == 0:
		return nil
	case c.Orphan:
		return c.refuse(o.Ref.String(), reason(lost), "declare the release again", model.AllowDeleteFlag)
	default:
		return c.refuse(o.Ref.String(), reason(lost), keep+", "+consent(lost), model.AllowDeleteFlag)
	}
}

// checkUnknownLoss refuses a write whose effect on data could not be read.
func checkUnknownLoss(c Consent, o Object) []plan.Refusal {
	if o.LossErr == nil || c.DeleteAny {
		return nil
	}
	reason := fmt.Sprintf("it is not known whether data goes with this %s (%v)", o.Change, o.LossErr)
	return c.refuse(o.Ref.String(), reason, "make that readable and try again", model.AllowDeleteFlag)
}

func checkDroppedFields(c Consent, o Object) []plan.Refusal {
	if len(o.Dropped) == 0 {
		return nil
	}
	reason := "its new schema drops stored data: " + listSome(o.Dropped, func(d DroppedField) string {
		return fmt.Sprintf("%s (in %s)", d.Field, listSome(d.Holders, model.Ref.String))
	})
	if o.Downgrade != "" {
		reason = fmt.Sprintf("this is a downgrade, since %s, and %s", o.Downgrade, reason)
	}
	return c.refuseDelete(o.Ref, reason)
}

func checkGenerated(c Consent, o Object) []plan.Refusal {
	if len(o.Generated) == 0 || c.MayDelete(o.Ref) {
		return nil
	}
	const why = "the chart has generated, or that its values do not give again"
	keys := listSome(o.Generated, func(key string) string { return key })
	if o.Change != plan.Delete {
		return c.refuseDelete(o.Ref, fmt.Sprintf("it would lose values that %s (%s)", why, keys))
	}
	remedy := fmt.Sprintf("to keep it, annotate it with %s; otherwise add allowDelete: [Secret/%s] to the release", keepPolicy, o.Ref.Name)
	return c.refuse(o.Ref.String(), fmt.Sprintf("it would be deleted with values that %s (%s)", why, keys), remedy, model.AllowDeleteFlag)
}

// checkReleasedVolume is for a volume that has outlived its claim, and that only its reclaim policy keeps.
func checkReleasedVolume(c Consent, o Object) []plan.Refusal {
	policy := diff.Fields("spec", "persistentVolumeReclaimPolicy")
	isReleased := o.Ref.Is("", "PersistentVolume") && diff.Fields("status", "phase").Text(o.Live) == "Released"
	if next := policy.Text(o.Result); !isReleased || policy.Text(o.Live) != "Retain" || next != "Delete" && next != "Recycle" {
		return nil
	}
	return c.refuseDelete(o.Ref, "it has no claim, so Kubernetes wipes it once its reclaim policy is no longer Retain")
}
