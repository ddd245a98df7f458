package doctor

import "fmt"

func appNeverReconciled() Rule {
	return Rule{
		ID: "app-never-reconciled", Severity: Error,
		Finds: "an Application that Argo CD has never processed",
		check: eachApplication(func(s *snapshot, a *application) *Finding {
			// With a condition, the controller has seen it, and another rule says what it objects to.
			if a.Status.ReconciledAt != nil || len(a.Status.Conditions) > 0 || s.paused(a) || !s.overdue(a.Metadata.CreationTimestamp.Time) {
				return nil
			}
			f := &Finding{Message: "Argo CD has never reconciled it", Evidence: []string{"it has no status.reconciledAt"}, Fix: s.checkController(a)}
			if a.config == nil && len(s.configs) > 0 {
				f.Evidence = append(f.Evidence, "it is not in Argo CD's namespace, "+s.configs[0].ref.Namespace)
				f.Fix = fmt.Sprintf("move it there, or add %s to application.namespaces under configs.params, and to its project's sourceNamespaces", a.ref.Namespace)
			}
			return f
		}),
	}
}

func (s *snapshot) checkController(a *application) string {
	if a.config == nil {
		return "check that an application controller runs, and that it watches the namespace " + a.ref.Namespace
	}
	return steps("start or repair the application controller:", s.kubectl(a.home, "describe", "pods", "-l", "app.kubernetes.io/name=argocd-application-controller"))
}
