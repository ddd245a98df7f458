package doctor

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/keelson/keelson/pkg/internal/argocd"
	"github.com/keelson/keelson/pkg/internal/diagnosis"
)

// configRules are about argocd-cm and the health checks in it.
func configRules() []Rule {
	return []Rule{
		{
			ID: "argocd-cm-label", Severity: diagnosis.Error, check: eachConfig(configLabel),
			Finds: "an argocd-cm without the label by which Argo CD finds it",
		},
		{
			ID: "argocd-cm-malformed", Severity: diagnosis.Error, check: eachConfig(configMalformed),
			Finds: "a key of argocd-cm that makes Argo CD fail to load its resource settings",
		},
		{
			ID: "argocd-cm-ignored", Severity: diagnosis.Warning, check: eachConfig(configIgnored),
			Finds: "a key or field of argocd-cm that Argo CD passes over without a word",
		},
		{
			ID: "argocd-lua-syntax", Severity: diagnosis.Error, check: eachScript(luaSyntax),
			Finds: "a health check in argocd-cm that does not compile",
		},
		{
			ID: "argocd-wildcard-overlap", Severity: diagnosis.Error, check: wildcardOverlap,
			Finds: "two wildcard health checks that match one kind",
		},
		{
			ID: "argocd-lua-order", Severity: diagnosis.Warning, check: eachScript(luaOrder),
			Finds: "a health check whose verdict on a live object depends on the order of its conditions",
		},
		{
			ID: "argocd-waves-unchecked", Severity: diagnosis.Warning, check: eachConfig(wavesUnchecked),
			Finds: "Applications with sync waves, and no health check for Application",
		},
	}
}

func configLabel(s *snapshot, c *config) *Finding {
	if c.Metadata.Labels[argocd.PartOfLabel] == argocd.PartOf {
		return nil
	}
	label := argocd.PartOfLabel + "=" + argocd.PartOf
	return &Finding{
		Message:  "Argo CD cannot find it",
		Evidence: []string{"it lacks the label " + label},
		Fix:      s.kubectlOn("label", c.ref, "--overwrite", label),
	}
}

func configMalformed(s *snapshot, c *config) *Finding {
	return s.keyProblems(c, true, "a malformed key keeps Argo CD from loading its resource settings")
}

func configIgnored(s *snapshot, c *config) *Finding {
	return s.keyProblems(c, false, "a setting has no effect")
}

// keyProblems makes one finding of the fatal problems of an argocd-cm, or of the others.
func (s *snapshot) keyProblems(c *config, fatal bool, message string) *Finding {
	var keys, evidence []string
	for _, problem := range c.settings.Problems {
		if problem.Fatal == fatal {
			keys = append(keys, problem.Key)
			evidence = append(evidence, problem.Key+": "+problem.Message)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	edit := "correct or remove " + strings.Join(slices.Compact(keys), ", ")
	return &Finding{Message: message, Evidence: evidence, Fix: s.editConfig(c, edit)}
}

func luaSyntax(s *snapshot, c *config, sc *script) *Finding {
	if sc.err == nil {
		return nil
	}
	return &Finding{
		Message:  "the health check for " + sc.kind + " does not compile, so its objects are Unknown",
		Evidence: []string{sc.err.Error()},
		Fix:      s.editConfig(c, "correct the Lua in "+sc.key),
	}
}

func wildcardOverlap(s *snapshot) (found []Finding) {
	for _, c := range s.configs {
		for _, pair := range c.settings.Overlaps() {
			edit := fmt.Sprintf("narrow or remove %q or %q in %s, and give exceptions exact keys", pair[0], pair[1], argocd.LegacyKey)
			found = append(found, Finding{
				Object:   c.String(),
				Message:  "two wildcard health checks overlap, and Argo CD picks between them at random",
				Evidence: []string{fmt.Sprintf("%s and %s can match the same kind", pair[0], pair[1])},
				Fix:      s.editConfig(c, edit),
			})
		}
	}
	return found
}

func luaOrder(s *snapshot, c *config, sc *script) *Finding {
	if sc.orderEvidence == nil {
		return nil
	}
	return &Finding{
		Message:  "the verdict of the health check for " + sc.kind + " depends on the order of status.conditions",
		Evidence: sc.orderEvidence,
		Fix:      s.editConfig(c, "make the script in "+sc.key+" read every condition before it returns"),
	}
}

func wavesUnchecked(s *snapshot, c *config) *Finding {
	if len(c.scriptsFor(argoGroup, "Application")) > 0 {
		return nil
	}
	waves := map[string]string{}
	for _, a := range s.applications {
		if a.config != c {
			continue
		}
		if wave := a.Metadata.Annotations["argocd.argoproj.io/sync-wave"]; wave != "" && wave != "0" {
			waves[a.String()] = wave
		}
		for _, r := range a.Status.Resources {
			if r.ref().Is(argoGroup, "Application") && r.SyncWave != 0 {
				waves[r.ref().String()] = strconv.Itoa(r.SyncWave)
			}
		}
	}
	if len(waves) == 0 {
		return nil
	}
	f := &Finding{
		Message: "it has no health check for Application, so a wave does not wait for the Applications before it",
		Fix:     s.installChecks(c.ref.Namespace, "add argocd to the state's health list"),
	}
	for _, name := range slices.Sorted(maps.Keys(waves)) {
		f.Evidence = append(f.Evidence, name+" is in wave "+waves[name])
	}
	return f
}
