package doctor

import "github.com/keelson/keelson/pkg/internal/argocd"

func configLabel() Rule {
	return Rule{
		ID: "argocd-cm-label", Severity: Error,
		Finds: "an argocd-cm without the label by which Argo CD finds it",
		check: eachConfig(func(s *snapshot, c *config) *Finding {
			if c.Metadata.Labels[argocd.PartOfLabel] == argocd.PartOf {
				return nil
			}
			label := argocd.PartOfLabel + "=" + argocd.PartOf
			return &Finding{Message: "Argo CD cannot find it", Evidence: []string{"it lacks the label " + label}, Fix: s.kubectlOn("label", c.ref, "--overwrite", label)}
		}),
	}
}
