package doctor

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

func appGeneratePaths() Rule {
	return Rule{
		ID: "app-generate-paths", Severity: Info,
		Finds: "ten or more Applications on one repository without manifest-generate-paths",
		check: func(s *snapshot) (found []Finding) {
			const annotation, many = "argocd.argoproj.io/manifest-generate-paths", 10
			type repository struct{ home, address string }
			keyOf := func(a *application, from source) repository {
				return repository{a.home, strings.TrimSuffix(strings.TrimRight(strings.ToLower(from.RepoURL), "/"), ".git")}
			}
			users := map[repository][]*application{}
			var order []repository
			for _, a := range s.applications {
				for _, from := range a.sources() {
					key := keyOf(a, from)
					if !from.isGit() || commit.MatchString(from.TargetRevision) || a.Metadata.Annotations[annotation] != "" || slices.Contains(users[key], a) {
						continue
					}
					if users[key] = append(users[key], a); len(users[key]) == many {
						order = append(order, key)
					}
				}
			}
			for _, key := range order {
				// The address as it is written, since a credential in it is known only in that spelling.
				first := users[key][0]
				address := first.sources()[slices.IndexFunc(first.sources(), func(from source) bool { return keyOf(first, from) == key })].RepoURL
				for _, a := range users[key] {
					found = append(found, Finding{
						Object: a.String(), Message: "every commit to its repository makes Argo CD render it again",
						Evidence: []string{fmt.Sprintf("%d Applications use %s without the annotation", len(users[key]), address)},
						Fix:      a.edit("add the annotation " + annotation + `: "." and, after semicolons, any other paths that it reads`),
					})
				}
			}
			return found
		},
	}
}

// commit matches a revision that no push can move.
var commit = regexp.MustCompile(`^[0-9a-f]{40}$`)
