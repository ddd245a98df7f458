package doctor

import (
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/internal/diagnosis"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/kubeapi"
)

// upgradeRules are about another version of Kubernetes. They find nothing unless one is named.
func upgradeRules() []Rule {
	return []Rule{
		{
			ID: "upgrade-chart-excludes", Severity: diagnosis.Error, check: eachUpgraded(chartExcludes),
			Finds: "a chart whose kubeVersion excludes the version in `--kube-version`",
		},
		{
			ID: "upgrade-render-failed", Severity: diagnosis.Error, check: eachUpgraded(upgradeRenderFailed),
			Finds: "a release that does not render for that version",
		},
		{
			ID: "api-removed", Severity: diagnosis.Error, check: eachAPI(apiRemoved),
			Finds: "an API that is gone in that version, and that the chart still renders",
		},
		{
			ID: "api-removed-stored", Severity: diagnosis.Error, check: eachAPI(apiRemovedStored),
			Finds: "an API that is gone in that version, and that only the stored manifest still has",
		},
		{
			ID: "api-replaced-on-upgrade", Severity: diagnosis.Warning, check: eachAPI(apiReplacedOnUpgrade),
			Finds: "an API that is gone in that version, and that the chart can leave only once the cluster runs it",
		},
		{
			ID: "api-deprecated", Severity: diagnosis.Warning, check: eachAPI(apiDeprecated),
			Finds: "an API that is deprecated in that version",
		},
		{
			ID: "upgrade-unchecked", Severity: diagnosis.Error, check: upgradeUnchecked,
			Finds: "a release, an API or a version of Kubernetes for which doctor cannot tell what would break",
		},
	}
}

func eachUpgraded(test func(*snapshot, *release) *Finding) func(*snapshot) []Finding {
	return each(func(s *snapshot) []*release {
		if s.options.Upgrade == nil {
			return nil
		}
		return s.releases
	}, test)
}

func eachAPI(test func(*snapshot, *usage, kubeapi.API) *Finding) func(*snapshot) []Finding {
	return each((*snapshot).usages, func(s *snapshot, u *usage) *Finding {
		api, known := s.options.Upgrade.catalog.Find(u.apiVersion, u.kind)
		if !known {
			return nil
		}
		return test(s, u, api)
	})
}

// untilClean ends a fix with the command that shows whether it has worked.
func (s *snapshot) untilClean(r *release, change string) string {
	return steps(
		fmt.Sprintf("%s (%s), until this passes:", change, r.Position),
		s.keelson("doctor", r.Target.Target, "--kube-version", s.options.Upgrade.Text),
	)
}

func chartExcludes(s *snapshot, r *release) *Finding {
	if r.Outlook.Requires == "" {
		return nil
	}
	version := s.options.Upgrade.Text
	f := &Finding{
		Message:  "its chart refuses Kubernetes " + version + ", so nothing could be applied after the upgrade",
		Evidence: []string{fmt.Sprintf("%s %s has kubeVersion %q", r.Step.Chart, r.Step.To, r.Outlook.Requires)},
		Fix:      s.untilClean(r, "choose a version of the chart that allows it"),
	}
	chart, _ := r.Step.Request.Chart()
	if plain := s.options.Upgrade.WithoutSuffix(); helm.UnmetKubeVersion(chart.Chart, r.Options.HelmVersion, plain) == "" {
		f.Evidence = append(f.Evidence,
			"it allows "+plain+", but Helm takes a suffix for a pre-release, which only a bound ending in -0 allows")
	}
	return f
}

func upgradeRenderFailed(s *snapshot, r *release) *Finding {
	if r.Outlook.Then.Failure == nil || r.Outlook.Requires != "" {
		return nil
	}
	return &Finding{
		Message:  "it does not render for Kubernetes " + s.options.Upgrade.Text,
		Evidence: []string{r.mask(r.Outlook.Then.Failure.Error())},
		Fix:      s.untilClean(r, "correct its values, or choose another version of its chart"),
	}
}

func removal(api kubeapi.API) string {
	if api.Removed > kubeapi.Newest {
		return fmt.Sprintf("%s is due to be removed in %s", api, api.Removed)
	}
	return fmt.Sprintf("%s is removed in %s", api, api.Removed)
}

const newerChart = "get a newer chart, or change the values or templates that give it"

func apiRemoved(s *snapshot, u *usage, api kubeapi.API) *Finding {
	rendered, _ := u.rendered()
	if !api.RemovedIn(s.options.Upgrade.Minor) || len(rendered) == 0 {
		return nil
	}
	f := s.describe(api, removal(api)+", and the chart still renders it", rendered, u.stored)
	if u.release.Outlook.Then.Manifest == nil {
		f.Message += " for the cluster as it is"
	}
	f.Fix = s.untilClean(u.release, newerChart)
	return f
}

// waitsForUpgrade reports whether a release leaves an API behind, but cannot do so on the cluster as it is: the chart
// still chooses it, does not render, or renders a replacement that is not served.
func (s *snapshot) waitsForUpgrade(u *usage, api kubeapi.API) bool {
	outlook := u.release.Outlook
	if outlook.Then.Manifest == nil || len(u.then) > 0 {
		return false
	}
	if outlook.Now.Manifest == nil || len(u.now) > 0 {
		return true
	}
	return slices.ContainsFunc(s.options.Upgrade.catalog.Replacements(api, s.options.Upgrade.Minor), func(other kubeapi.API) bool {
		return !s.serves(other) && slices.ContainsFunc(outlook.Now.Manifest.Objects, func(o helm.Object) bool {
			return o.Ref.APIVersion == other.APIVersion() && o.Ref.Kind == other.Kind
		})
	})
}

func apiRemovedStored(s *snapshot, u *usage, api kubeapi.API) *Finding {
	rendered, known := u.rendered()
	if !api.RemovedIn(s.options.Upgrade.Minor) || len(rendered) > 0 || s.waitsForUpgrade(u, api) {
		return nil
	}
	f := s.describe(api, removal(api)+", and Helm cannot upgrade a release whose stored manifest has it", u.stored)
	first := "the state no longer renders it, so apply before the upgrade:"
	switch {
	case !known:
		first = "see that the state no longer renders it, which doctor could not tell, and apply before the upgrade:"
	case !s.serves(api):
		first = "the state no longer renders it, so apply:"
	}
	if u.release.history.Hold() != nil {
		first = steps("lift its hold:", s.keelson("unhold", u.release.Target.Target), first)
	}
	f.Fix = steps(first, s.keelson("apply", u.release.Target.Target))
	return f
}

func apiReplacedOnUpgrade(s *snapshot, u *usage, api kubeapi.API) *Finding {
	if !api.RemovedIn(s.options.Upgrade.Minor) || !s.waitsForUpgrade(u, api) {
		return nil
	}
	f := s.describe(api, removal(api)+", and the chart can leave it only once the cluster is upgraded", u.now, u.stored)
	f.Fix = steps(
		"apply right after the upgrade; Keelson can read a stored manifest with a removed API, but Helm fails on it until then:",
		s.keelson("apply", u.release.Target.Target),
	)
	return f
}

func apiDeprecated(s *snapshot, u *usage, api kubeapi.API) *Finding {
	if !api.DeprecatedIn(s.options.Upgrade.Minor) {
		return nil
	}
	rendered, known := u.rendered()
	if len(rendered)+len(u.stored) == 0 {
		return nil
	}
	message := fmt.Sprintf("%s is deprecated from %s, with no removal planned", api, api.Deprecated)
	if api.Removed != 0 {
		message = fmt.Sprintf("%s, and is deprecated from %s", removal(api), api.Deprecated)
	}
	f := s.describe(api, message, rendered, u.stored)
	switch {
	case !known || len(rendered) > 0:
		f.Fix = fmt.Sprintf("%s (%s)", newerChart, u.release.Position)
	case s.waitsForUpgrade(u, api):
		f.Fix = steps("the chart leaves it once the cluster is upgraded, so apply then:", s.keelson("apply", u.release.Target.Target))
	default:
		f.Fix = steps("the state no longer renders it, so apply:", s.keelson("apply", u.release.Target.Target))
	}
	return f
}

func upgradeUnchecked(s *snapshot) (found []Finding) {
	u := s.options.Upgrade
	if u == nil || !s.usable() {
		return nil
	}
	if u.Minor > kubeapi.Newest {
		found = append(found, Finding{
			Message:  fmt.Sprintf("Kubernetes %s is newer than this Keelson, so more may break than is reported", u.Minor),
			Evidence: []string{fmt.Sprintf("it knows the APIs up to %s, and beyond that only the planned removals", kubeapi.Newest)},
			Fix:      "use a newer Keelson, or read that release's notes for what else it removes",
		})
	}
	return slices.Concat(found, eachRelease(releaseUnchecked)(s), each((*snapshot).usages, apiUndated)(s))
}

func releaseUnchecked(s *snapshot, r *release) *Finding {
	var evidence []string
	if r.unread != nil {
		evidence = append(evidence, "its records cannot be read: "+r.mask(r.unread.Error()))
	}
	switch obstacle := r.Outlook.Then.Obstacle; {
	case r.Step == nil && r.Installed:
		evidence = append(evidence, "it was not rendered, since its chart or values, or those of a release that it needs, are not at hand")
	case obstacle != nil && r.unread == nil:
		evidence = append(evidence, r.mask(obstacle.Error()))
	}
	if len(evidence) == 0 {
		return nil
	}
	return &Finding{
		Message:  "doctor cannot tell whether it would work on Kubernetes " + s.options.Upgrade.Minor.String(),
		Evidence: evidence,
		Fix:      s.untilClean(r, "remove what keeps it from being read or rendered"),
	}
}

func apiUndated(s *snapshot, u *usage) *Finding {
	rendered, _ := u.rendered()
	uses := slices.Concat(rendered, u.stored)
	if !s.options.Upgrade.catalog.Undated(u.apiVersion, u.kind) || len(uses) == 0 {
		return nil
	}
	apiVersion, kind := u.release.mask(u.apiVersion), u.release.mask(u.kind)
	f := &Finding{
		Message: fmt.Sprintf("doctor does not know whether Kubernetes %s has %s %s", s.options.Upgrade.Minor, apiVersion, kind),
		Fix:     "an alpha or beta API can go with any release, so move to a stable one, or look for it in that release's notes",
		API:     &diagnosis.API{APIVersion: apiVersion, Kind: kind, Uses: uses},
	}
	for _, use := range uses {
		f.Evidence = append(f.Evidence, use.String())
	}
	return f
}
