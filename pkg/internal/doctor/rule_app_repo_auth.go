package doctor

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

func appRepoAuth() Rule {
	return Rule{
		ID: "app-repo-auth", Severity: Error,
		Finds: "an Application whose repository refuses Argo CD",
		check: eachApplication(func(_ *snapshot, a *application) *Finding {
			evidence := slices.DeleteFunc(a.conditions("ComparisonError"), func(message string) bool { return !isRepoAuth(message) })
			if len(evidence) == 0 {
				return nil
			}
			var addresses []string
			for _, from := range a.sources() {
				addresses = append(addresses, from.RepoURL)
			}
			return &Finding{
				Message: "its repository refuses Argo CD", Evidence: evidence,
				Fix: fmt.Sprintf("add or renew the credentials for %s under configs.repositories in the argo-cd chart's values, or in its repository Secret in the namespace %s",
					strings.Join(slices.Compact(addresses), " or "), a.home),
			}
		}),
	}
}

var refusal = regexp.MustCompile(`(?i)authentication (required|failed)|authorization failed|unable to authenticate|invalid username or|access denied|` +
	`permission denied \(publickey|SSH agent requested|could not read (username|password)|repository not found|unauthorized|403 forbidden|status code:? 40[13]`)

// isRepoAuth leaves out a destination that refuses Argo CD, in much the same words.
func isRepoAuth(message string) bool {
	return refusal.MatchString(message) && !strings.Contains(message, "live state") && !strings.Contains(message, "cluster version")
}
