package doctor

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/gate"
	"github.com/keelson/keelson/pkg/internal/model"
)

const argoGroup = "argoproj.io"

// application has the fields of an Argo CD Application that the rules read.
type application struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		Source         *source
		Sources        []source
		SourceHydrator *struct{ DrySource source }
		Destination    struct{ Server, Name string }
		SyncPolicy     struct {
			Automated *struct {
				Enabled         *bool
				Prune, SelfHeal bool
			}
			SyncOptions []string
		}
		IgnoreDifferences []struct{ Kind string }
	}
	// Operation is set while a sync is requested or running.
	Operation *struct{}
	Status    struct {
		ControllerNamespace string
		ReconciledAt        *metav1.Time
		Health              struct{ Status health.Status }
		Sync                struct {
			Status string
			revisions
		}
		Conditions     []struct{ Type, Message string }
		Resources      []*resource
		OperationState *operation
		History        []struct {
			revisions
			DeployedAt metav1.Time
		}
	}

	ref model.Ref
	// sourceEdited is set when the source is not the one that was last synced.
	sourceEdited bool
	// argoNamespace is the namespace of its Argo CD. config is the argocd-cm there, if it was seen.
	argoNamespace string
	config        *config
	// destination is the cluster of this run that it deploys to, if any. byName is set when
	// only the cluster's name matched, which is weak evidence.
	destination *snapshot
	byName      bool
}

type source struct{ RepoURL, TargetRevision, Chart string }

// revisions has one revision, or one for each source.
type revisions struct {
	Revision  string
	Revisions []string
}

func (r revisions) text() string { return cmp.Or(strings.Join(r.Revisions, ", "), r.Revision) }

// resource is an entry of status.resources.
type resource struct {
	Group, Version, Kind, Namespace, Name string
	Status                                string
	Hook, RequiresPruning                 bool
	RequiresDeletionConfirmation          bool
	SyncWave                              int

	// awaited is set if the sync under way waits for it.
	awaited bool
	// live is read only where a rule needs it, and read says that it was. verdict is what our health checks make of it.
	live    map[string]any
	read    bool
	verdict gate.Verdict
	// blockage is set if it holds up a sync or a deletion. trouble is what is wrong with its newest pod.
	blockage *blockage
	trouble  gate.Trouble
}

// leftover reports whether it has left the source. Argo CD says of every live hook too that it requires pruning.
func (r *resource) leftover() bool { return r.RequiresPruning && !r.Hook }

func (r *resource) ref() model.Ref {
	apiVersion := schema.GroupVersion{Group: r.Group, Version: r.Version}.String()
	return model.Ref{APIVersion: apiVersion, Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
}

func newApplication(u *unstructured.Unstructured) (*application, error) {
	a := &application{ref: refOf(u)}
	err := decode(u.Object, a)
	a.Status.Resources = slices.DeleteFunc(a.Status.Resources, func(r *resource) bool { return r == nil })
	field := "source"
	if len(a.Spec.Sources) > 0 {
		field = "sources"
	}
	declared := diff.Fields("spec", field).Get(u.Object)
	result, _ := diff.Fields("status", "operationState", "syncResult").Get(u.Object).(map[string]any)
	if declared != nil && (result["source"] != nil || result["sources"] != nil) {
		a.sourceEdited = !reflect.DeepEqual(declared, result[field])
	}
	for _, r := range a.Status.Resources {
		r.awaited = a.running().awaits(r)
	}
	return a, err
}

func (a *application) String() string { return a.ref.String() }

// argocd spells a command of Argo CD's CLI.
func (a *application) argocd(verb string, args ...string) string {
	return model.ShellCommand(append([]string{"argocd", "app", verb, a.ref.Namespace + "/" + a.ref.Name}, args...)...)
}

// edit says where to make a change. An ApplicationSet would undo a change to an Application that it generated.
func (a *application) edit(change string) string {
	if set := a.generatedBy(); set != "" {
		return "in the template of the ApplicationSet " + set + ", " + change
	}
	return "in the Application's manifest, " + change
}

// generatedBy returns the name of its ApplicationSet, or "".
func (a *application) generatedBy() string {
	for _, owner := range a.Metadata.OwnerReferences {
		if owner.Kind == "ApplicationSet" {
			return owner.Name
		}
	}
	return ""
}

func (a *application) sources() []source {
	switch {
	case a.Spec.SourceHydrator != nil:
		return []source{a.Spec.SourceHydrator.DrySource}
	case len(a.Spec.Sources) == 0 && a.Spec.Source != nil:
		return []source{*a.Spec.Source}
	default:
		return a.Spec.Sources
	}
}

func (s source) isGit() bool { return s.Chart == "" && !strings.HasPrefix(s.RepoURL, "oci://") }

func (a *application) automated() bool {
	auto := a.Spec.SyncPolicy.Automated
	return auto != nil && (auto.Enabled == nil || *auto.Enabled)
}

func (a *application) outOfSync() bool { return a.Status.Sync.Status == "OutOfSync" }

// paused reports whether the controller has been told to leave an Application, or its cluster, alone.
func (s *snapshot) paused(a *application) bool {
	return skipsReconcile(a.Metadata.Annotations) ||
		slices.ContainsFunc(s.registered(a), func(secret *argoSecret) bool { return secret.paused })
}

const skipReconcile = "argocd.argoproj.io/skip-reconcile"

func skipsReconcile(annotations map[string]string) bool {
	skip, _ := strconv.ParseBool(annotations[skipReconcile]) // Argo CD too reads anything else as false
	return skip
}

// conditions returns the messages of the conditions of a type.
func (a *application) conditions(kind string) (messages []string) {
	for _, condition := range a.Status.Conditions {
		if condition.Type == kind {
			messages = append(messages, condition.Message)
		}
	}
	return messages
}

// differing returns the resources that a sync would write.
func (a *application) differing() []*resource {
	return slices.DeleteFunc(slices.Clone(a.Status.Resources), func(r *resource) bool {
		return r.Status != "OutOfSync" || r.RequiresPruning || r.Hook
	})
}
