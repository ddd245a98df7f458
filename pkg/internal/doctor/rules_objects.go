package doctor

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson/keelson/pkg/internal/diagnosis"
	"github.com/keelson/keelson/pkg/internal/gate"
	"github.com/keelson/keelson/pkg/internal/planner"
)

// objectRules are about the live objects of releases.
func objectRules() []Rule {
	return []Rule{
		{
			ID: "pod-image-pull", Severity: diagnosis.Error, check: eachObject(podImagePull),
			Finds: "a workload whose image cannot be pulled",
		},
		{
			ID: "pod-crash-loop", Severity: diagnosis.Error, check: eachObject(podCrashLoop),
			Finds: "a workload whose container keeps crashing",
		},
		{
			ID: "pod-not-ready", Severity: diagnosis.Error, check: eachObject(podNotReady),
			Finds: "a workload that runs but fails its readiness probe",
		},
		{
			ID: "pod-no-capacity", Severity: diagnosis.Error, check: eachObject(podNoCapacity),
			Finds: "a workload whose pods fit on no node",
		},
		{
			ID: "volume-unbound", Severity: diagnosis.Error, check: eachObject(volumeUnbound),
			Finds: "a volume claim that is not bound, or a pod that waits for one",
		},
		{
			ID: "object-unhealthy", Severity: diagnosis.Error, check: eachObject(objectUnhealthy),
			Finds: "an object of a release that is missing, Degraded or stuck for another reason",
		},
		{
			ID: "object-settling", Severity: diagnosis.Info, check: eachObject(objectSettling),
			Finds: "an object that is Progressing, but not yet for long",
		},
		{
			ID: "object-stuck-deleting", Severity: diagnosis.Error, check: eachObject(objectStuckDeleting),
			Finds: "an object or namespace of a release that a finalizer keeps from being deleted",
		},
		{
			ID: "object-tracked-by-argocd", Severity: diagnosis.Warning, check: eachObject(objectTracked),
			Finds: "an object of a release that an Argo CD Application also tracks",
		},
	}
}

func podImagePull(s *snapshot, o *object) *Finding {
	if !s.stuckOn(o, gate.ImagePull) {
		return nil
	}
	return &Finding{
		Message:  "an image cannot be pulled",
		Evidence: o.evidence,
		Fix:      s.inValues(o, "correct the image's name and tag, or set imagePullSecrets,"),
	}
}

func podCrashLoop(s *snapshot, o *object) *Finding {
	if !s.stuckOn(o, gate.CrashLoop) {
		return nil
	}
	return &Finding{
		Message:  "a container keeps crashing",
		Evidence: o.evidence,
		Fix: steps(
			s.kubectlOn("logs", o.podRef(), "--all-containers", "--tail=50"),
			s.inValues(o, "correct what the log names, or for OOMKilled raise resources.limits.memory,"),
		),
	}
}

func podNotReady(s *snapshot, o *object) *Finding {
	if !s.stuckOn(o, gate.NotReady) {
		return nil
	}
	return &Finding{
		Message:  "a container runs but does not pass its readiness probe",
		Evidence: o.evidence,
		Fix: steps(
			s.kubectlOn("describe", o.podRef()),
			s.inValues(o, "correct the probe's port and path, or what the container waits for,"),
		),
	}
}

func podNoCapacity(s *snapshot, o *object) *Finding {
	if !s.stuckOn(o, gate.NoCapacity) {
		return nil
	}
	return &Finding{
		Message:  "no node can take its pod",
		Evidence: o.evidence,
		Fix:      s.inValues(o, "add nodes, or else lower resources.requests or relax nodeSelector, affinity and tolerations"),
	}
}

func volumeUnbound(s *snapshot, o *object) *Finding {
	if !s.stuckOn(o, gate.UnboundVolume) {
		return nil
	}
	return &Finding{
		Message:  "a volume claim is not bound",
		Evidence: o.evidence,
		Fix: steps(
			s.kubectl(o.ref.Namespace, "get", "persistentvolumeclaims,storageclasses"),
			s.inValues(o, "create the claim's storage class and start its provisioner, or name a class that exists"),
		),
	}
}

func objectUnhealthy(s *snapshot, o *object) *Finding {
	switch {
	case !o.failing || o.trouble != "" && o.trouble != gate.OtherTrouble || s.settling(o):
		return nil
	case o.live == nil:
		return &Finding{
			Message:  "it has been deleted",
			Evidence: []string{fmt.Sprintf("revision %d of %s has it, and the cluster does not", o.release.last.Number, o.release)},
			Fix:      s.keelson("apply", o.release.Target.Target, "--overwrite-drift="+o.release.ID.String()),
		}
	default:
		return &Finding{
			Message:  "it fails its health check",
			Evidence: o.evidence,
			Fix:      steps(s.kubectlOn("describe", o.ref), s.inValues(o, "correct what its status names")),
		}
	}
}

func objectSettling(s *snapshot, o *object) *Finding {
	if !s.settling(o) {
		return nil
	}
	return &Finding{
		Message:  "it is not healthy yet",
		Evidence: o.evidence,
		Fix: steps(
			"wait, or have it judged as stuck now:",
			s.keelson("doctor", o.release.Target.Target, "--stuck-after=0s"),
		),
	}
}

func objectStuckDeleting(s *snapshot, o *object) *Finding {
	deleted := o.deleted()
	if deleted == nil || !s.overdue(deleted.Time) {
		return nil
	}
	b := s.heldBack(o.ref, &unstructured.Unstructured{Object: o.live}, conditionsOf(o.live))
	return &Finding{
		Message:  "its deletion does not finish",
		Evidence: append([]string{"it was deleted " + s.ago(deleted.Time)}, b.evidence...),
		Fix:      b.fix,
	}
}

func objectTracked(s *snapshot, o *object) *Finding {
	if o.former || o.live == nil {
		return nil
	}
	f := &Finding{
		Message:  "an Argo CD Application also tracks it, so each undoes the other's changes",
		Evidence: []string{"it belongs to " + o.release.String()},
	}
	name := planner.TrackedBy(o.ref, o.body, o.live)
	if name != "" {
		f.Evidence = append(f.Evidence, "it carries the tracking mark of the Application "+name)
	}
	if a := s.listed[o.ref.Key()]; a != nil {
		name = a.ref.Name
		f.Evidence = append(f.Evidence, a.String()+" lists it among its resources")
	}
	if name == "" {
		return nil
	}
	f.Fix = steps(
		"remove it from the source of the Application "+name+" with pruning off, or Argo CD deletes it; then:",
		s.keelson("sync", o.release.Target.Target, "--take-ownership="+o.release.ID.String()),
	)
	return f
}
