package doctor

import (
	"slices"
	"strings"
)

func appIgnoreUnrespected() Rule {
	return Rule{
		ID: "app-ignore-unrespected", Severity: Warning,
		Finds: "ignoreDifferences without RespectIgnoreDifferences",
		check: eachApplication(func(_ *snapshot, a *application) *Finding {
			const option = "RespectIgnoreDifferences=true"
			if len(a.Spec.IgnoreDifferences) == 0 || slices.Contains(a.Spec.SyncPolicy.SyncOptions, option) {
				return nil
			}
			var kinds []string
			for _, rule := range a.Spec.IgnoreDifferences {
				kinds = append(kinds, rule.Kind)
			}
			slices.Sort(kinds)
			return &Finding{
				Message:  "a sync still overwrites the fields that its diff ignores",
				Evidence: []string{"spec.ignoreDifferences has entries for " + strings.Join(slices.Compact(kinds), ", ")},
				Fix:      a.edit("add " + option + " to spec.syncPolicy.syncOptions"),
			}
		}),
	}
}
