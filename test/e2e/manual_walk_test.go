package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// pageStep is a block of shell, with the block of output that the page quotes for it.
type pageStep struct{ commands, quoted string }

func (p page) steps() (steps []pageStep) {
	for _, block := range fencedBlock.FindAllStringSubmatch(p.text, -1) {
		switch {
		case block[1] == "sh":
			steps = append(steps, pageStep{commands: block[2]})
		case block[1] == "text" && len(steps) > 0:
			steps[len(steps)-1].quoted += block[2]
		}
	}
	return steps
}

const endOfStep = "--- end of step ---\n"

var expectedFailure = regexp.MustCompile(`(?m)^(.*\S) +# exits (\d+)$`)

// shellScript joins the steps. Every command must succeed, unless its line ends in "# exits N".
// The test has built Keelson and started the sandbox, so make only checks that its targets exist.
func shellScript(steps []pageStep) string {
	script := "exec 2>&1\nset -e -o pipefail\nmake() { command make --dry-run --directory \"$REAL_CHECKOUT\" \"$@\" > /dev/null; }\n"
	for _, step := range steps {
		script += expectedFailure.ReplaceAllString(step.commands,
			`code=0; $1 || code=$$?; [ $$code = $2 ] || { echo "want exit code $2, got $$code"; exit 1; }`)
		// The shell goes on after a failure on the left of &&, so the block's own status is checked too.
		script += fmt.Sprintf("[ $? = 0 ]\nprintf %%s '%s'\n", endOfStep)
	}
	return script
}

// missingLine returns the first quoted line that the output does not have in its turn. A quoted line is
// a whole line of output, in which … stands for any text and the width of spaces does not count.
func missingLine(output, quoted string) string {
	squeeze := func(line string) string { return strings.Join(strings.Fields(line), " ") }
	printed := strings.Split(output, "\n")
	for line := range strings.Lines(quoted) {
		pattern := regexp.MustCompile("^" + regexp.MustCompile(` ?… ?`).ReplaceAllString(regexp.QuoteMeta(squeeze(line)), ".*") + "$")
		at := slices.IndexFunc(printed, func(line string) bool { return pattern.MatchString(squeeze(line)) })
		if at < 0 {
			return line
		}
		printed = printed[at+1:]
	}
	return ""
}

// walk runs all of a page's shell in one Bash, as a reader who pastes it would.
func (s *story) walk(p page) {
	steps := p.steps()
	if len(steps) == 0 {
		s.t.Fatal("the page has no commands")
	}
	r := s.startProgram("bash", "-c", shellScript(steps)).wait()
	outputs := strings.Split(r.stdout, endOfStep)
	for i, step := range steps {
		transcript := step.commands + "--- printed:\n" + outputs[i]
		if i == len(outputs)-1 {
			s.t.Fatalf("this step failed with exit code %d:\n%s%s", r.code, transcript, r.stderr)
		}
		if line := missingLine(outputs[i], step.quoted); line != "" {
			s.t.Errorf("the page quotes %q, which this step does not print there:\n%s", line, transcript)
		} else if os.Getenv("KEELSON_TRANSCRIPT") != "" {
			s.t.Log(transcript)
		}
	}
}

// The pages share one sandbox, as they do for a reader, so they take turns. KEELSON_TRANSCRIPT=1 logs all that they print.
func TestTheTutorialAndTheGuides(t *testing.T) {
	t.Parallel()
	checkout := t.TempDir()
	sandbox, err := startSandbox(filepath.Join(checkout, ".sandbox"), "--clusters", "infra-test,production,devops",
		"--charts", filepath.Join(world.root, "test/sandbox/charts"),
		"--age-key", filepath.Join(world.root, "test/sandbox/demo-age-key.txt"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(sandbox.stop)
	setup := newStoryOn(t, sandbox)
	setup.check(os.Mkdir(filepath.Join(checkout, "bin"), 0o755))
	setup.check(os.Symlink(world.keelson, filepath.Join(checkout, "bin/keelson")))
	for _, folder := range []string{"scripts", "test"} {
		setup.check(os.Symlink(filepath.Join(world.root, folder), filepath.Join(checkout, folder)))
	}
	// A story's own home has no caches, so the tools are installed from here, and scripts/tool is told where they are.
	var tools string
	for _, name := range []string{"kubectl", "sops", "helm3", "helmfile"} {
		tools = filepath.Join(tool(t, name), "../../..")
	}

	for _, p := range manualPages(t) {
		if !p.walked {
			continue
		}
		t.Run(p.name, func(t *testing.T) {
			s := newStoryOn(t, sandbox)
			s.dir = checkout
			// The page itself must set these. Until it does, no cluster can be reached.
			s.unsetVariables("SOPS_AGE_KEY")
			s.unsetVariables("KEELSON_BRANCH")
			s.setenv("KUBECONFIG", os.DevNull)
			s.setenv("KEELSON_DEV_CACHE", tools)
			s.setenv("REAL_CHECKOUT", world.root)
			s.setenv("GIT_CONFIG_NOSYSTEM", "1")
			s.walk(p)
		})
	}
}

func TestAPagesStepsAreChecked(t *testing.T) {
	s := newStory(t)
	for commands, passes := range map[string]bool{
		"true": true, "false\ntrue": false, "false | true": false, "false && true": false,
		"false   # exits 1": true, "true # exits 1": false, "(exit 3) # exits 1": false,
	} {
		r := s.startProgram("bash", "-c", shellScript([]pageStep{{commands: commands + "\n"}})).wait()
		s.equal([]any{commands, r.code == 0 && strings.HasSuffix(r.stdout, endOfStep)}, []any{commands, passes})
	}
	for quoted, missing := range map[string]string{
		"a b\nResult: 1 done.": "", "a …\n… done.": "", "Result: 1": "Result: 1", "Result: 1 done.\na b": "a b", "a.b": "a.b",
	} {
		s.equal(missingLine("  a   b\nc\nResult: 1 done.\n", quoted), missing)
	}
}
