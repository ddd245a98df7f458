package gate

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
)

// A check sees only the live object, so it passes one that has been told to stand still. The functions
// here compare such an object with what the release asks for.

func updateStrategy() diff.Path { return diff.Fields("spec", "updateStrategy") }

// brakes returns the fields of an object that can keep its controller from acting on a change.
func brakes(live map[string]any) []diff.Path {
	paths := []diff.Path{diff.Fields("spec", "paused"), diff.Fields("spec", "suspend"), updateStrategy()}
	annotations, _ := diff.Fields("metadata", "annotations").Get(live).(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(annotations)) {
		if strings.Contains(name, "pause") || strings.Contains(name, "suspend") {
			paths = append(paths, diff.Fields("metadata", "annotations", name))
		}
	}
	return slices.DeleteFunc(paths, func(path diff.Path) bool { return path.Get(live) == nil || path.Get(live) == false })
}

// reviewPass takes a verdict that passes. An object that someone has paused passes only if it would do so unpaused too.
func (g *Gate) reviewPass(ctx context.Context, o Object, v Verdict) Verdict {
	unpaused, pausedBy := o.Live, []diff.Path(nil)
	for _, path := range brakes(o.Live) {
		if !reflect.DeepEqual(path.Get(o.Live), path.Get(o.Wanted)) {
			unpaused = path.Set(unpaused, path.Get(o.Wanted))
			pausedBy = append(pausedBy, path)
		}
	}
	if len(pausedBy) > 0 {
		result := g.Checker.Check(ctx, unpaused)
		isSuspendedJob := o.Ref.Is("batch", "Job") && result.Status == health.Suspended // its status says so, too
		if !(Verdict{Result: result}).Passes() || isSuspendedJob {
			v.Status = health.Progressing
			v.Message = fmt.Sprintf("%s holds it back, and the state does not ask for that: %s", pausedBy[0], result.Message)
			v.Stuck = diff.SetByPerson(o.Live, pausedBy[0])
			return v
		}
	}
	if why := g.whyAtRest(ctx, o); why != "" && v.Status == health.Healthy {
		v.Status, v.Message = health.Suspended, why
	}
	return v
}

// whyAtRest is for a workload that passes, though its pods do not all run what the release has.
func (g *Gate) whyAtRest(ctx context.Context, o Object) string {
	replicas := diff.Fields("spec", "replicas")
	template := diff.Fields("spec", "template")
	hasNewTemplate := o.Before != nil && !reflect.DeepEqual(template.Get(o.Before), template.Get(o.Live))
	switch {
	case hasNewTemplate && (o.Ref.Is("apps", "ReplicaSet") || o.Ref.Is("", "ReplicationController")):
		return "its new template applies only to pods that it makes from now on"
	case o.Ref.Group() != "apps":
	case replicas.Get(o.Live) == int64(0) && replicas.Get(o.Wanted) != int64(0):
		return "it has been scaled to zero"
	case updateStrategy().Get(o.Wanted) != nil:
		if rolling := g.Checker.Check(ctx, updateStrategy().Set(o.Live, nil)); rolling.Status != health.Healthy {
			return "its update strategy leaves pods as they were: " + rolling.Message
		}
	}
	return ""
}

// reviewPendingClaim passes a claim whose class makes no volume until a pod uses it. Such a pod has a gate of its own.
func (g *Gate) reviewPendingClaim(ctx context.Context, live map[string]any, v Verdict) Verdict {
	name := diff.Fields("spec", "storageClassName").Text(live)
	isChosen := diff.Annotation(live, "volume.kubernetes.io/selected-node") != "" || diff.Fields("spec", "volumeName").Text(live) != ""
	if name == "" || isChosen {
		return v
	}
	class, err := g.Client.Get(ctx, model.Ref{APIVersion: "storage.k8s.io/v1", Kind: "StorageClass", Name: name})
	switch {
	case err != nil:
		v.Message += fmt.Sprintf("; whether it only waits for its first consumer cannot be told: %v", err)
	case class["volumeBindingMode"] == "WaitForFirstConsumer":
		v.Status, v.Message = health.Suspended, "waiting for its first consumer"
	}
	return v
}
