package doctor

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/diagnosis"
	"github.com/keelson/keelson/pkg/internal/diff"
)

// applicationRiskRules are about Applications that look fine in Argo CD, but hide a risk or a fault.
func applicationRiskRules() []Rule {
	return []Rule{
		{
			ID: "app-head-revision", Severity: diagnosis.Info, check: eachApplication(appHeadRevision),
			Finds: "an Application that follows HEAD",
		},
		{
			ID: "app-generate-paths", Severity: diagnosis.Info, check: appGeneratePaths,
			Finds: "ten or more Applications on one repository without manifest-generate-paths",
		},
		{
			ID: "app-selfheal-prune", Severity: diagnosis.Info, check: eachApplication(appSelfHealPrune),
			Finds: "an Application with both selfHeal and prune",
		},
		{
			ID: "appset-deletes-resources", Severity: diagnosis.Warning, check: eachApplicationSet(appSetDeletes),
			Finds: "an ApplicationSet that does not preserve its resources",
		},
		{
			ID: "false-green", Severity: diagnosis.Error, check: eachApplication(falseGreen),
			Finds: "an Application that Argo CD calls Healthy, with a live resource that our checks call Degraded",
		},
	}
}

func appHeadRevision(_ *snapshot, a *application) *Finding {
	followsHead := func(from source) bool {
		return from.isGit() && (from.TargetRevision == "" || from.TargetRevision == "HEAD")
	}
	if !slices.ContainsFunc(a.sources(), followsHead) {
		return nil
	}
	return &Finding{
		Message:  "it deploys whichever branch is its repository's default",
		Evidence: []string{"targetRevision is HEAD, or empty"},
		Fix:      a.edit("set targetRevision to a branch, a tag or a commit"),
	}
}

const (
	generatePaths = "argocd.argoproj.io/manifest-generate-paths"
	// manyApplications on one repository make it costly to render them all at each commit.
	manyApplications = 10
)

// repository is a git repository as one Argo CD knows it.
type repository struct{ argoNamespace, address string }

func (a *application) repositoryOf(from source) repository {
	return repository{a.argoNamespace, strings.TrimSuffix(strings.TrimRight(strings.ToLower(from.RepoURL), "/"), ".git")}
}

func appGeneratePaths(s *snapshot) (found []Finding) {
	users := map[repository][]*application{}
	var crowded []repository
	for _, a := range s.applications {
		if a.Metadata.Annotations[generatePaths] != "" {
			continue
		}
		for _, from := range a.sources() {
			key := a.repositoryOf(from)
			if !from.isGit() || commit.MatchString(from.TargetRevision) || slices.Contains(users[key], a) {
				continue
			}
			users[key] = append(users[key], a)
			if len(users[key]) == manyApplications {
				crowded = append(crowded, key)
			}
		}
	}
	for _, key := range crowded {
		// Quote the address as it is written, since the masker knows a credential in it only in that spelling.
		first := users[key][0]
		i := slices.IndexFunc(first.sources(), func(from source) bool { return first.repositoryOf(from) == key })
		evidence := fmt.Sprintf("%d Applications use %s without the annotation", len(users[key]), first.sources()[i].RepoURL)
		for _, a := range users[key] {
			found = append(found, Finding{
				Object:   a.String(),
				Message:  "every commit to its repository makes Argo CD render it again",
				Evidence: []string{evidence},
				Fix:      a.edit("add the annotation " + generatePaths + `: "." and, after semicolons, any other paths that it reads`),
			})
		}
	}
	return found
}

// commit matches a revision that no push can move.
var commit = regexp.MustCompile(`^[0-9a-f]{40}$`)

func appSelfHealPrune(_ *snapshot, a *application) *Finding {
	policy := a.Spec.SyncPolicy
	if !a.automated() || !policy.Automated.SelfHeal || !policy.Automated.Prune {
		return nil
	}
	if slices.Contains(policy.SyncOptions, "Prune=confirm") || slices.Contains(policy.SyncOptions, "Prune=false") {
		return nil
	}
	return &Finding{
		Message:  "a bad commit deletes its objects at once, and a repair by hand is undone",
		Evidence: []string{"spec.syncPolicy.automated has selfHeal and prune"},
		Fix:      a.edit("set prune to false; or annotate the objects that hold data with argocd.argoproj.io/sync-options: Prune=confirm"),
	}
}

func appSetDeletes(_ *snapshot, set *applicationSet) *Finding {
	const message = "when a generator stops yielding an Application, or the set is deleted, the workloads are deleted too"
	const finalizer = "resources-finalizer.argocd.argoproj.io"
	// The controller adds the finalizer only to a template that has none of its own.
	own := set.Spec.Template.Metadata.Finalizers
	switch {
	case slices.ContainsFunc(own, func(name string) bool { return strings.HasPrefix(name, finalizer) }):
		return &Finding{
			Message:  message,
			Evidence: []string{"its template has the finalizer " + finalizer},
			Fix:      "remove that from spec.template.metadata.finalizers, and set spec.syncPolicy.preserveResourcesOnDeletion to true",
		}
	case len(own) == 0 && !set.Spec.SyncPolicy.PreserveResourcesOnDeletion:
		return &Finding{
			Message:  message,
			Evidence: []string{"spec.syncPolicy.preserveResourcesOnDeletion is not true"},
			Fix:      "in the ApplicationSet's manifest, set spec.syncPolicy.preserveResourcesOnDeletion to true",
		}
	default:
		return nil
	}
}

func falseGreen(s *snapshot, a *application) *Finding {
	if a.Status.Health.Status != health.Healthy {
		return nil
	}
	var f *Finding
	for _, r := range a.Status.Resources {
		// Argo CD leaves these out of an Application's health on purpose.
		if r.verdict.Status != health.Degraded || r.Hook || r.ref().Key() == a.ref.Key() && a.destination == s ||
			diff.Annotation(r.live, "argocd.argoproj.io/ignore-healthcheck") == "true" {
			continue
		}
		if f == nil {
			f = &Finding{
				Message: "Argo CD calls it Healthy, but it has a Degraded resource",
				Fix: steps(
					"repair the resource:",
					a.destination.kubectlOn("describe", r.ref()),
					s.installChecks(a.argoNamespace, "so that Argo CD sees it, have its bundle in the state's health list"),
				),
			}
		}
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s on %s is %s", r.ref(), a.destination.Cluster.Name, r.verdict))
	}
	return f
}
