package doctor

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/keelson/keelson/pkg/internal/diagnosis"
)

// applicationErrorRules are about Applications that Argo CD cannot process.
func applicationErrorRules() []Rule {
	return []Rule{
		{
			ID: "app-destination", Severity: diagnosis.Error, check: eachApplication(appDestination),
			Finds: "an Application whose destination is not registered, or is ambiguous",
		},
		{
			ID: "app-never-reconciled", Severity: diagnosis.Error, check: eachApplication(appNeverReconciled),
			Finds: "an Application that Argo CD has never processed",
		},
		{
			ID: "app-stale", Severity: diagnosis.Warning, check: eachApplication(appStale),
			Finds: "an Application that Argo CD has stopped reconciling",
		},
		{
			ID: "app-repo-auth", Severity: diagnosis.Error, check: eachApplication(appRepoAuth),
			Finds: "an Application whose repository refuses Argo CD",
		},
		{
			ID: "app-comparison-error", Severity: diagnosis.Error, check: eachApplication(appComparisonError),
			Finds: "an Application with any other ComparisonError",
		},
		{
			ID: "app-error", Severity: diagnosis.Error, check: eachApplication(appError),
			Finds: "an Application with an InvalidSpecError, or another error that no other rule explains",
		},
	}
}

func appDestination(s *snapshot, a *application) *Finding {
	fault := s.destinationFault(a)
	if fault == "" {
		return nil
	}
	return &Finding{
		Message:  "Argo CD cannot tell which cluster it deploys to",
		Evidence: []string{fault},
		Fix: a.edit("give spec.destination the name or the server of one registered cluster; " +
			"to register one, add it to configs.clusterCredentials in the argo-cd chart's values"),
	}
}

// destinationFault says what is wrong with an Application's destination. It is empty if nothing is, or if doctor cannot tell.
func (s *snapshot) destinationFault(a *application) string {
	to := a.Spec.Destination
	secrets := s.registered(a)
	switch {
	case to.Name == "" && to.Server == "":
		return "spec.destination has neither name nor server"
	case to.Name != "" && to.Server != "":
		return "spec.destination has both name and server"
	case a.config == nil || !s.secretsSeen[a.argoNamespace]:
		return ""
	}
	own := strings.TrimRight(to.Server, "/") == inClusterServer || to.Name == inClusterName && len(secrets) == 0
	if a.config.Data["cluster.inClusterEnabled"] == "false" {
		// Argo CD then passes over a Secret that registers its own cluster, under whatever name.
		others := slices.DeleteFunc(slices.Clone(secrets), func(secret *argoSecret) bool { return secret.server() == inClusterServer })
		if own || len(secrets) > 0 && len(others) == 0 {
			return "it deploys to Argo CD's own cluster, and argocd-cm sets cluster.inClusterEnabled to false"
		}
		secrets = others
	}
	switch {
	case to.Name != "" && len(secrets) > 1:
		return fmt.Sprintf("%s and %s both register the name %s", secrets[0], secrets[1], to.Name)
	case len(secrets) == 0 && !own:
		return fmt.Sprintf("no cluster Secret in the namespace %s registers %s", a.argoNamespace, cmp.Or(to.Name, to.Server))
	default:
		return ""
	}
}

func appNeverReconciled(s *snapshot, a *application) *Finding {
	// With a condition, the controller has seen it, and another rule says what it objects to.
	if a.Status.ReconciledAt != nil || len(a.Status.Conditions) > 0 || s.paused(a) || !s.overdue(a.Metadata.CreationTimestamp.Time) {
		return nil
	}
	f := &Finding{
		Message:  "Argo CD has never reconciled it",
		Evidence: []string{"it has no status.reconciledAt"},
		Fix:      s.checkController(a),
	}
	if a.config == nil && len(s.configs) > 0 {
		f.Evidence = append(f.Evidence, "it is not in Argo CD's namespace, "+s.configs[0].ref.Namespace)
		f.Fix = "move it there, or add " + a.ref.Namespace +
			" to application.namespaces under configs.params, and to its project's sourceNamespaces"
	}
	return f
}

func (s *snapshot) checkController(a *application) string {
	if a.config == nil {
		return "check that an application controller runs, and that it watches the namespace " + a.ref.Namespace
	}
	const controller = "app.kubernetes.io/name=argocd-application-controller"
	return steps("start or repair the application controller:", s.kubectl(a.argoNamespace, "describe", "pods", "-l", controller))
}

func appStale(s *snapshot, a *application) *Finding {
	limit := time.Hour
	if a.config != nil {
		if period, err := time.ParseDuration(a.config.Data["timeout.reconciliation"]); err == nil && period == 0 {
			return nil // only webhooks refresh it
		} else if err == nil {
			limit = max(limit, 3*period)
		}
	}
	at := a.Status.ReconciledAt
	if at == nil || s.paused(a) || a.Metadata.DeletionTimestamp != nil || a.conditions("InvalidSpecError") != nil {
		return nil
	}
	if s.now.Sub(at.Time) < limit {
		return nil
	}
	return &Finding{
		Message:  "Argo CD no longer reconciles it, so its status is out of date",
		Evidence: []string{"it was last reconciled " + s.ago(at.Time)},
		Fix:      s.checkController(a),
	}
}

func appRepoAuth(_ *snapshot, a *application) *Finding {
	evidence := slices.DeleteFunc(a.conditions("ComparisonError"), func(message string) bool { return !isRepoAuth(message) })
	if len(evidence) == 0 {
		return nil
	}
	var addresses []string
	for _, from := range a.sources() {
		addresses = append(addresses, from.RepoURL)
	}
	return &Finding{
		Message:  "its repository refuses Argo CD",
		Evidence: evidence,
		Fix: fmt.Sprintf("add or renew the credentials for %s under configs.repositories in the argo-cd chart's values, "+
			"or in its repository Secret in the namespace %s", strings.Join(slices.Compact(addresses), " or "), a.argoNamespace),
	}
}

// refusal matches the ways in which git servers and registries turn down credentials.
var refusal = regexp.MustCompile(`(?i)authentication (required|failed)|authorization failed|unable to authenticate|` +
	`invalid username or|access denied|permission denied \(publickey|SSH agent requested|could not read (username|password)|` +
	`repository not found|unauthorized|403 forbidden|status code:? 40[13]`)

// isRepoAuth reports whether a message says that a repository refused Argo CD. A destination
// cluster refuses in much the same words, so messages about one are left out.
func isRepoAuth(message string) bool {
	return refusal.MatchString(message) && !strings.Contains(message, "live state") && !strings.Contains(message, "cluster version")
}

func appComparisonError(_ *snapshot, a *application) *Finding {
	evidence := slices.DeleteFunc(a.conditions("ComparisonError"), isRepoAuth)
	if len(evidence) == 0 {
		return nil
	}
	return &Finding{
		Message:  "Argo CD cannot compare it with its source, and so does not sync it",
		Evidence: evidence,
		Fix: steps(
			"correct the source, cluster or health check that the error names; then drop the cached error:",
			a.argocd("get", "--hard-refresh"),
		),
	}
}

func appError(s *snapshot, a *application) *Finding {
	explained := map[string]bool{
		"ComparisonError":  true,
		"InvalidSpecError": s.destinationFault(a) != "",
		"SyncError":        a.failedSync() != nil || s.stuckSync(a) != nil,
		"DeletionError":    s.stuckDeleting(a),
	}
	comparison := strings.Join(a.conditions("ComparisonError"), "\n")
	var evidence []string
	for _, condition := range a.Status.Conditions {
		// A cluster that cannot be reached gives an UnknownError too, which the ComparisonError quotes.
		quoted := condition.Type == "UnknownError" && strings.Contains(comparison, condition.Message)
		if strings.HasSuffix(condition.Type, "Error") && !explained[condition.Type] && !quoted {
			evidence = append(evidence, condition.Type+": "+condition.Message)
		}
	}
	if len(evidence) == 0 {
		return nil
	}
	return &Finding{
		Message:  "Argo CD reports an error on it",
		Evidence: evidence,
		Fix: steps(
			"correct what the error names, in the Application or in its AppProject; then:",
			a.argocd("get", "--refresh"),
		),
	}
}
