package e2e

import (
	"os"
	"testing"
)

func TestStatusShowsTheFleet(t *testing.T) {
	s := newStory(t)
	s.chart("web", deployment("web", 1, "image: web"))
	s.chart("plain", configMap("settings", "a: one"))
	s.state("web", "plain, clusters: [beta]")
	s.replace("keelson.yaml", "  alpha: {}", "  alpha: {}\n  beta: {}")
	s.ok("status").squeezed().has("RELEASE alpha beta", "$NS/plain - not installed", "3 not installed")
	s.ok("apply")
	s.ok("status", "--detailed-exitcode").squeezed().has("$NS/web 1.0.0 in sync, Healthy (", ") 1.0.0 in sync, Healthy (",
		"1.0.0 in sync, not gated", "3 releases on 2 clusters: 3 in sync.")

	s.replace("charts/web/Chart.yaml", "1.0.0", "1.1.0")
	s.ok("apply", "--cluster", "alpha")
	s.on("beta").edit("ConfigMap/settings", "data: {a: mine}")
	requests := s.alpha().record()
	s.run("status", "--detailed-exitcode").exits(2).squeezed().has(
		"1.1.0 in sync, Healthy (", ") 1.0.0 -> 1.1.0 pending, Healthy", "1.0.0 drifted",
		"version skew: $NS/web is 1.1.0 on alpha; 1.0.0 on beta")
	s.ok("status", "--output", "markdown").has("| RELEASE | alpha | beta |\n|---|---|---|\n", "- **version skew**")
	var document struct {
		Targets []struct{ Cluster, Name, Sync string }
		Skew    []struct{ Versions map[string][]string }
	}
	s.ok("status", "--output", "json", "-l", "name=web").decode(&document)
	s.equal([]string{document.Targets[0].Sync, document.Targets[1].Sync}, []string{"in sync", "pending"})
	s.equal(document.Skew[0].Versions, map[string][]string{"1.1.0": {"alpha"}, "1.0.0": {"beta"}})
	s.equal(requests.writes(), []string(nil))

	s.alpha().useServer("http://127.0.0.1:1", "")
	s.fails("status").squeezed().has("cannot reach", "$NS/web unknown 1.0.0 -> 1.1.0 pending", "1 unknown")
}

func TestStatusIsNotGreenOverAFailure(t *testing.T) {
	s := newStory(t)
	s.chart("app", deployment("web", 1, "image: never-ready"))
	s.state("app, wait: false")
	s.ok("apply")
	s.fails("status").has("in sync, Progressing", "Deployment $NS/web is Progressing", "1 not healthy")

	s.chart("app", configMap("settings", "a: one"), hook(job("check", "fail-crash"), "post-upgrade"))
	s.fails("apply")
	s.fails("status").has("1.0.0 revision failed", "revision 2 is failed", "1 cluster: 1 failed.").lacks("pending")
}

func TestStatusWatchFollowsTheFleet(t *testing.T) {
	s := newStory(t)
	s.app(configMap("settings", "a: one"))
	watch := s.start("status", "--watch").awaitText("1 not installed")
	s.ok("apply")
	watch.awaitText("1 in sync")
	s.alpha().edit("ConfigMap/settings", "data: {a: mine}")
	watch.awaitText("1 drifted").signal(os.Interrupt).wait().exits(130)
}
