package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The demo gets five clusters of its own, and runs before the parallel stories.
func TestTheDemoTellsItsStoryBrieflyAndCanBeRunAgain(t *testing.T) {
	sandbox := estateSandbox(t)
	s := newStoryOn(t, sandbox)
	s.dir = world.root
	dir := filepath.Dir(sandbox.kubeconfig)
	report := filepath.Join(dir, "demo/report.html")
	edits := func() string { return s.startProgram("git", "status", "--porcelain").wait().stdout }
	before := edits()

	for _, installed := range []string{"devops/gitea/gitea  installed in", "27 releases on 5 clusters: 27 in sync."} {
		demo := s.startProgram("sh", "-c", `scripts/demo "$0" "$1" >&2`, dir, s.binary).wait().exits(0).lacks("warning:")
		demo.inOrder(installed, "memory: 512Mi", "devops/monitoring/grafana  upgraded", "Result: 5 upgraded, 22 unchanged.",
			"error: infra-test/monitoring/grafana: health gate", "ImagePullBackOff", "Result: 1 rolled back.",
			"No changes: 27 releases on 5 clusters.", report)
		// Make adds four lines of its own.
		if lines := strings.Count(demo.stderr, "\n") + 4; lines >= 200 {
			t.Fatalf("the demo prints %d lines:\n%s", lines, demo)
		}
		page, err := os.ReadFile(report)
		s.check(err)
		s.equal(strings.Contains(string(page), "<html") && strings.Contains(string(page), "512Mi"), true)
	}

	// The checkout is as it was, and is what the clusters run. Its next change is not taken for an older commit's.
	s.equal(edits(), before)
	s.clean()
	s.ok("diff", "-l", "name=grafana", "--set", "replicas=2").has("5 to upgrade").lacks("refused")
}
