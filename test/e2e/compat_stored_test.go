package e2e

import (
	"encoding/json"
	"fmt"
	"testing"
)

// In these stories the released binary stores something, and the current one must understand it.

func TestReleasesOfTheReleasedBinaryAreUpToDate(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.chart("operator", deployment("operator", 1, "image: operator"), hook(job("migrate", "migrate"), "pre-install,pre-upgrade"))
	s.write("charts/operator/crds/widgets.yaml", crd("Widget", ""))
	s.chart("app", widget("small", "size: 1"), secret("login", "password: {{ quote .Values.db.password }}"), claim("data"),
		configMap("settings", "token: {{ randAlphaNum 12 | quote }}"), hook(configMap("notice", "a: one"), "post-install,post-upgrade"))
	s.password(oldPassword)
	s.state("operator", "app, secrets: [secrets.yaml], needs: [operator]")
	requests := k.record()
	s.released().ok("apply").has("2 installed")

	requests.take()
	s.clean().has("No changes: 2 releases")
	s.ok("apply")
	s.equal(requests.writes(), []string(nil))

	// The records still say which state they belong to.
	s.state("operator")
	s.ok("diff").has("Orphans", "alpha/$NS/app")
}

func TestSecretsOfTheReleasedBinaryStayHidden(t *testing.T) {
	s := newStory(t)
	s.chart("app", secret("login", "password: {{ quote .Values.db.password }}"), configMap("settings",
		`plain: {{ quote .Values.db.password }}, encoded: {{ b64enc .Values.db.password }}, hash: {{ sha256sum .Values.db.password }}`))
	s.state("app, secrets: [secrets.yaml]")
	s.password(oldPassword)
	s.released().ok("apply")

	s.password(newPassword)
	s.neverShows(0, "diff").has("-   plain: (hidden)", "+   plain: (hidden)")
	s.removeFile("secrets.yaml")
	s.state("app, values: [{db: {password: public-value}}]")
	s.neverShows(0, "diff").has("-   plain: (hidden)", "public-value")
	s.ok("diff", "--show-secrets").has(oldPassword[4:10])
	s.ok("apply", "--debug", "--full").lacks(spellings(oldPassword)...)
	s.equal(s.alpha().secret("login", "password"), "public-value")
}

func TestAClaimOfTheReleasedBinaryIsHonoured(t *testing.T) {
	team := newTeam(t, "db", "web")
	k := team.alpha()
	// Each kind of input adds to the digest that the claim stores.
	team.password(oldPassword)
	team.replace("keelson.yaml", "values/web.yaml]", `values/web.yaml], secrets: [secrets.yaml], needs: [db], timeout: 90, atomic: true,
      hooks: [{events: [presync], command: "true"}],
      strategicMergePatches: [{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {patched: "yes"}}]`)
	team.write("checks/example.org/Widget/health.lua", widgetCheck)
	team.write("checks/bundle.yaml", shortGrace)
	team.write("keelson.yaml", team.read("keelson.yaml")+"health: [./checks]\n")
	team.push()
	team.released().ok("apply")
	holder := team.clone()
	holder.branch("feature")
	holder.set("web", "feature")
	holder.push()
	holder.released().ok("apply").has("claims it for branch feature")
	digest := k.claimDigest("web")

	team.claimed("web=feature")
	team.ok("apply").has("left to branch feature")
	team.branch("rival")
	team.set("web", "rival")
	team.fails("apply").has("branch feature (Developer Two", "--steal-claims")
	team.runs("alpha", "web=feature")

	holder.set("web", "renewed")
	holder.ok("apply").has("renews the claim")
	team.equal(k.claimDigest("web"), digest)
}

// claimDigest returns the digest of the inputs that a release's claim stores.
func (k *kube) claimDigest(release string) string {
	k.t.Helper()
	var stored struct{ Base string }
	k.check(json.Unmarshal([]byte(k.field("Lease/keelson.claim."+release, "metadata annotations keelson.dev/claim")), &stored))
	if stored.Base == "" {
		k.t.Fatal("the claim has no digest")
	}
	return stored.Base
}

func TestALockFileOfTheReleasedBinaryIsHonoured(t *testing.T) {
	s := newStory(t)
	s.packageChart("main", "1.0.0")
	s.remoteState(fmt.Sprintf("{name: main, url: %s}", s.serveFolder("main", "").URL), "chart: main/app, version: ^1")
	s.released().ok("deps")
	lock := s.read("keelson.lock")
	s.ok("deps")
	s.equal(s.read("keelson.lock"), lock)

	s.packageChart("main", "1.1.0")
	s.useColdCache()
	s.ok("template").has("chart: main-1.0.0")

	// The publisher replaces the version that is locked.
	s.write("charts/app/values.yaml", "changed: true\n")
	s.packageChart("main", "1.0.0")
	s.useColdCache()
	s.fails("template").has("digest", "keelson deps")
}
