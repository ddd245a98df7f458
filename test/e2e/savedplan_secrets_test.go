package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// rotate changes the password as `sops edit` does, which keeps the file's data key.
func (s *story) rotate(password string) {
	s.t.Helper()
	s.tool("sops", "set", "secrets.yaml", `["db"]["password"]`, fmt.Sprintf("%q", password))
}

func TestASecretThatIsRotatedAfterThePlan(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	requests := k.record()
	const unreviewed = "an0ther-Hidd3n-passw0rd"
	leaks := spellings(oldPassword, newPassword, unreviewed)
	s.chart("app", secret("login", "password: {{ quote .Values.db.password }}"),
		configMap("settings", "hash: {{ sha256sum .Values.db.password }}"))
	s.state("app, secrets: [secrets.yaml]")
	s.password(oldPassword)

	// The first round installs, and the second changes nothing but the secret.
	for _, reviewed := range []string{oldPassword, newPassword} {
		s.rotate(reviewed)
		s.savePlan().lacks(leaks...)
		s.file(planFile).lacks(leaks...)
		encrypted := s.read("secrets.yaml")

		s.rotate(unreviewed)
		s.planRefused(requests, 1, "--debug").has(notCovered, "Secret $NS/login", "ConfigMap $NS/settings", "in a hidden value").
			lacks(leaks...)
		s.password(unreviewed)
		s.planRefused(requests, 1).has(notCovered, "its SOPS files are not those that the plan was made with")

		s.write("secrets.yaml", encrypted)
		s.applyPlan().exits(0).lacks(leaks...)
		s.equal(k.secret("login", "password"), reviewed)
	}

	// A plan with no changes covers no rotation.
	s.savePlan().has("No changes")
	s.rotate(unreviewed)
	s.planRefused(requests, 1).has(notCovered)
}

func TestASecretFromTheCommandLineIsComparedAndNotSaved(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	requests := k.record()
	s.app(secret("login", "password: {{ quote .Values.password }}"))
	for _, reviewed := range []string{"f1rst-passw0rd", newPassword} {
		s.savePlan("--set", "password="+reviewed)
		s.file(planFile).lacks(spellings(reviewed)...)
		s.planRefused(requests, 1, "--set", "password=another").has(notCovered, "in a hidden value")
		s.applyPlan("--set", "password="+reviewed).exits(0)
		s.equal(k.secret("login", "password"), reviewed)
	}
}

// The reader of a plan may also have the repository, and so could work out any plain hash of a guess.
// So each fingerprint must have a key, and what the key is made from must not be in the file.
func TestAPlanHoldsNothingToTestAGuessAgainst(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	hashes := func() []string {
		s.savePlan()
		const query = `[.. | .fingerprint? | objects | del(.keyNamespace) | .. | strings] | unique[]`
		return strings.Fields(s.tool("jq", "-r", query, planFile).stdout)
	}
	check := func(keySource string) {
		first, second := hashes(), hashes()
		s.equal(len(first) > 0, true)
		s.equal(slices.ContainsFunc(first, func(hash string) bool { return slices.Contains(second, hash) }), false)
		s.file(planFile).lacks(k.field(keySource, "metadata uid")).lacks(spellings(oldPassword, newPassword)...)
	}
	s.app(secret("login", fmt.Sprintf("password: %q", oldPassword)))
	check("Namespace/default")
	s.ok("apply")
	s.app(secret("login", "password: "+newPassword))
	check("Secret/sh.helm.release.v1.app.v1")

	// With another record under the same name, the same inputs no longer give the file's fingerprints.
	s.ok("destroy", "--yes")
	s.app(secret("login", fmt.Sprintf("password: %q", oldPassword)))
	s.ok("apply")
	s.app(secret("login", "password: "+newPassword))
	s.planRefused(k.record(), 1).has(notCovered, "the record of revision 1 is gone")
}

func TestASecretThatNothingCanKeyIsNotApplied(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(secret("login", "password: "+newPassword))
	k.useRole("reader", readerRules)
	s.savePlan().has("apply --plan will refuse this release", "get the namespace default")
	s.file(planFile).lacks(`"content"`)
	k.useRole("writer", writerRules)
	s.applyPlan().exits(1).has(notCovered, "a changed hidden value would go unnoticed")
	s.equal(k.revisions("app"), "")

	// A SOPS file's data key is enough.
	s.chart("app", secret("login", "password: {{ .Values.db.password }}"))
	s.state("app, secrets: [secrets.yaml]")
	s.password(newPassword)
	k.useRole("second-reader", readerRules)
	s.savePlan().lacks("will refuse")
	k.useRole("second-writer", writerRules)
	s.applyPlan().exits(0)
	s.equal(k.secret("login", "password"), newPassword)
}
