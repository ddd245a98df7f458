package doctor

import "slices"

func appHeadRevision() Rule {
	return Rule{
		ID: "app-head-revision", Severity: Info,
		Finds: "an Application that follows HEAD",
		check: eachApplication(func(_ *snapshot, a *application) *Finding {
			if !slices.ContainsFunc(a.sources(), func(from source) bool {
				return from.isGit() && (from.TargetRevision == "" || from.TargetRevision == "HEAD")
			}) {
				return nil
			}
			return &Finding{
				Message: "it deploys whichever branch is its repository's default", Evidence: []string{"targetRevision is HEAD, or empty"},
				Fix: a.edit("set targetRevision to a branch, a tag or a commit"),
			}
		}),
	}
}
