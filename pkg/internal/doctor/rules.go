package doctor

import (
	"cmp"
	"fmt"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Rule finds one kind of fault.
type Rule struct {
	ID       string
	Severity Severity
	// Finds says what, in a line.
	Finds string
	check func(*snapshot) []Finding
}

// Rules returns every rule, causes before their effects.
func Rules() []Rule {
	return []Rule{
		clusterContext(), clusterUnreachable(), clusterCredentials(), clusterUID(), permissionRead(), permissionWrite(),
		chartUnavailable(), chartOnlyCached(), sopsKey(), inputInvalid(), planFailed(),

		releaseFailed(), releasePending(), leaseStale(), releaseOrphan(),
		podImagePull(), podCrashLoop(), podNotReady(), podNoCapacity(), volumeUnbound(),
		objectUnhealthy(), objectSettling(), objectStuckDeleting(), objectTracked(),

		configLabel(), configMalformed(), configIgnored(), luaSyntax(), wildcardOverlap(), luaOrder(), wavesUnchecked(),
		clusterSecret(), repositorySecret(),

		appDestination(), appNeverReconciled(), appStale(), appRepoAuth(), appComparisonError(), appError(),
		appSyncFailed(), appSyncLoop(), appOutOfSync(), appIgnoreUnrespected(), appSharedResource(), appStuckDeleting(),
		appHeadRevision(), appGeneratePaths(), appSelfHealPrune(), appSetDeletes(), falseGreen(),
	}
}

// about makes a check of a test that looks at one item at a time. A finding that names no
// object is about the item.
func about[T fmt.Stringer](items func(*snapshot) []T, test func(*snapshot, T) *Finding) func(*snapshot) []Finding {
	return func(s *snapshot) (found []Finding) {
		for _, item := range items(s) {
			if f := test(s, item); f != nil {
				f.Object = cmp.Or(f.Object, item.String())
				found = append(found, *f)
			}
		}
		return found
	}
}

func eachTarget(test func(*snapshot, Target) *Finding) func(*snapshot) []Finding {
	return about(func(s *snapshot) []Target { return s.Targets }, test)
}

func eachRelease(test func(*snapshot, *release) *Finding) func(*snapshot) []Finding {
	return about(func(s *snapshot) []*release { return s.releases }, test)
}

func eachObject(test func(*snapshot, *object) *Finding) func(*snapshot) []Finding {
	return about(func(s *snapshot) (all []*object) {
		for _, r := range s.releases {
			all = append(all, r.objects...)
		}
		return all
	}, test)
}

func eachConfig(test func(*snapshot, *config) *Finding) func(*snapshot) []Finding {
	return about(func(s *snapshot) []*config { return s.configs }, test)
}

func eachSecret(test func(*snapshot, *argoSecret) *Finding) func(*snapshot) []Finding {
	return about(func(s *snapshot) []*argoSecret { return s.secrets }, test)
}

func eachApplication(test func(*snapshot, *application) *Finding) func(*snapshot) []Finding {
	return about(func(s *snapshot) []*application { return s.applications }, test)
}

func (t Target) String() string { return releaseName(t.ID) }

func releaseName(id model.ID) string { return "release " + id.Namespace + "/" + id.Name }

func eachScript(test func(*snapshot, *config, *script) *Finding) func(*snapshot) []Finding {
	return func(s *snapshot) (found []Finding) {
		for _, c := range s.configs {
			for _, sc := range c.scripts {
				if f := test(s, c, sc); f != nil {
					f.Object = c.String()
					found = append(found, *f)
				}
			}
		}
		return found
	}
}
