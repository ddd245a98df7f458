package cli

import "testing"

func TestOnlyACleanVersionNamesABuild(t *testing.T) {
	for version, isEnough := range map[string]bool{
		"v1.2.3":                                   true,
		"v0.0.0-20260101120000-0123456789ab":       true,
		"v0.0.0-20260101120000-0123456789ab+dirty": false,
		"v1.2.3-4-g0123456-dirty":                  false,
		"dev":                                      false,
	} {
		build := buildOf(version)
		if (build == version) != isEnough {
			t.Errorf("the version %s gives the build %q", version, build)
		}
		if again := buildOf(version); again != build {
			t.Errorf("one program is both %q and %q", build, again)
		}
	}
}
