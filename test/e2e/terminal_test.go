package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/creack/pty"
)

// startOnTerminal returns a run of Keelson, and its keyboard.
func (s *story) startOnTerminal(columns uint16, args ...string) (*process, io.Writer) {
	s.t.Helper()
	p := &process{s: s, cmd: exec.CommandContext(s.t.Context(), s.binary, args...), ended: make(chan struct{})}
	p.cmd.Dir = s.dir
	p.cmd.Env = append(slices.Clone(s.env), "TERM=xterm", "NO_COLOR=1")
	terminal, err := pty.StartWithSize(p.cmd, &pty.Winsize{Rows: 40, Cols: columns})
	s.check(err)
	go func() {
		_, _ = io.Copy(&p.stdout, terminal) // a terminal ends with an error
		p.err = p.cmd.Wait()
		_ = terminal.Close()
		close(p.ended)
	}()
	return p, terminal
}

// onTerminal runs Keelson on 80 columns.
func (s *story) onTerminal(args ...string) *result {
	s.t.Helper()
	run, _ := s.startOnTerminal(80, args...)
	return run.wait()
}

var cursorMoves = regexp.MustCompile(`\x1b\[\d*[AJ]|\r`)

// fits checks that the terminal had no line to wrap. It leaves the output as one line, with single spaces between its words.
func (r *result) fits() *result {
	r.s.t.Helper()
	r.stdout = cursorMoves.ReplaceAllString(r.stdout, "")
	for line := range strings.SplitSeq(r.stdout, "\n") {
		isCommand := strings.HasPrefix(strings.TrimSpace(line), "keelson ")
		if utf8.RuneCountInString(line) > 80 && !isCommand {
			r.s.t.Fatalf("%q is wider than the terminal in:\n%s", line, r)
		}
	}
	r.stdout = strings.Join(strings.Fields(r.stdout), " ")
	return r
}

func configMapsWith(n int, data string) (documents []string) {
	for i := range n {
		documents = append(documents, configMap(fmt.Sprint("settings-", i), data))
	}
	return documents
}

func TestOnlyATerminalGetsALongPlanFolded(t *testing.T) {
	s := newStory(t)
	s.app(configMap("settings", "colour: ochre"))
	s.onTerminal("diff").has("colour: ochre").lacks("folded")

	s.app(configMapsWith(20, "colour: ochre")...)
	s.replace("keelson.yaml", "alpha: {}", "alpha: {}\n  beta: {}")
	s.onTerminal("diff").fits().lacks("ochre").has("+ ConfigMap $NS/settings-18 + ConfigMap $NS/settings-19",
		"+ $NS/app: install, listed as on alpha", "the lines of 40 objects are folded; --full shows them")
	s.equal(strings.Count(s.onTerminal("diff", "--full").stdout, "colour: ochre"), 40)

	piped := s.ok("diff").has("(app 1.0.0), provisional").lacks("folded", "listed as on")
	s.equal(strings.Count(piped.stdout, "colour: ochre"), 40)
	s.equal(strings.Count(piped.stdout, "planned again at its turn"), 1)
	s.setenv("CI", "true")
	s.equal(strings.ReplaceAll(s.onTerminal("diff").stdout, "\r", ""), piped.stdout)
}

func TestThePromptSaysWhereItWritesAndRepeatsDeletionsAndRefusals(t *testing.T) {
	s := newStory(t)
	s.app(configMap("settings", "a: one"), configMap("spare", "a: one"))
	s.replace("keelson.yaml", "alpha: {}", "alpha: {}\n  beta: {}")
	s.ok("apply")
	s.on("beta").edit("ConfigMap/settings", "data: {a: mine}")
	s.chart("app", configMap("settings", "a: two"))

	run, keyboard := s.startOnTerminal(80, "apply")
	run.awaitText("Go ahead? [y/N]")
	_, err := io.WriteString(keyboard, "n\n")
	s.check(err)
	asked := run.wait().exits(1).fits().has("the state would overwrite the edit, but this release is not written").
		lacks("this plan overwrites")
	_, asked.stdout, _ = strings.Cut(asked.stdout, "Plan: ")
	asked.has("Refused: $NS/app on beta: ConfigMap $NS/settings: data.a was edited by hand",
		"Deletes: $NS/app on alpha: ConfigMap spare", "nothing is written to beta.",
		"WRITES TO ENVIRONMENT RELEASES SERVER alpha default 1 to upgrade https://127.0.0.1:").lacks("beta default")
	s.alpha().has("ConfigMap/spare")
}

func TestThePromptPromisesNoWriteBehindARefusal(t *testing.T) {
	f := newFleet(t, "rollout: {waves: [1]}", "eu", "us").installed()
	f.write("charts/app/templates/broken.yaml", `{{ if hasSuffix "test" .Release.Namespace }}{{ fail "no" }}{{ end }}`)
	f.change("web", "two")
	f.startProgram("sh", "-c", `echo n | "$0" apply --interactive`, f.binary).wait().exits(1).
		has("it could not be planned", "nothing is written to test, eu, us.").lacks("WRITES TO")
}

func TestATerminalShowsTheWholeCauseAndWholeWords(t *testing.T) {
	s := newStory(t)
	const name = "a-release-with-a-rather-long-name"
	s.chart(name, deployment("a-workload-with-a-long-name", 1, "image: fail-crash"))
	s.state(name + ", wait: true")
	s.replace("keelson.yaml", "alpha: {}", "alpha: {}\n  beta: {}")

	run, _ := s.startOnTerminal(80, "apply", "--yes")
	run.awaitText("CrashLoopBackOff").awaitText("restarts").signal(os.Interrupt).wait().fits().lacks("…")
	s.onTerminal("status").exits(1).fits().has("$NS/"+name, "revision failed", "CrashLoopBackOff").lacks("pending")
	s.onTerminal("history").exits(0).fits().has("$NS/"+name, "chart: "+name+"-1.0.0")
	s.onTerminal("list").exits(0).fits().has("./charts/" + name)
}

func TestAWrappedLineKeepsASecretHidden(t *testing.T) {
	s := newStory(t)
	phrase := strings.TrimSpace(strings.Repeat("zanzibar quokka ", 8))
	s.chart("app", configMap("settings", "a: one"))
	s.encrypt("secrets.yaml", "phrase: "+phrase+"\n")
	s.state("app, secrets: [secrets.yaml]")
	s.ok("apply")
	s.ok("hold", "-l", "name=app", "--reason", "someone pasted "+phrase)
	for _, command := range []string{"diff", "status"} {
		s.onTerminal(command).fits().has("someone pasted").lacks("zanzibar")
	}
}

func TestHelpFitsATerminal(t *testing.T) {
	s := newStory(t)
	s.onTerminal("--help").exits(0).fits().has("--state-values-set")
	s.onTerminal("apply", "--help").exits(0).fits().lacks("--state-values-set").
		has("--overwrite-drift targets[=*] consent to undoing hand edits", "--selector", "`keelson --help` lists all global flags.")
	s.ok("apply", "--help").has("--state-values-set")
}

func TestAVersionBumpShowsTheImageAndFoldsTheLabels(t *testing.T) {
	s := newStory(t)
	s.app(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {helm.sh/chart: "app-{{ .Chart.Version }}"}}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web, app.kubernetes.io/version: "v{{ .Chart.Version }}"}}
    spec: {containers: [{name: main, image: "web:{{ .Chart.Version }}"}]}`,
		configMap("settings", `chart: "data-{{ .Chart.Version }}"`))
	s.ok("apply")
	s.replace("charts/app/Chart.yaml", "1.0.0", "1.1.0")
	for _, format := range []string{"text", "markdown"} {
		s.ok("diff", "--output", format).lacks("app-1.1.0", "v1.1.0").has("image: web:1.1.0", "chart: data-1.1.0",
			"1 of the above: chart and version labels change too, which restarts the pods of 1")
	}
	s.ok("diff", "--full").has("app-1.1.0", "v1.1.0")
	s.ok("diff", "--output", "json").has("app-1.1.0", "v1.1.0")
}

func TestAResultUsesThePlansWords(t *testing.T) {
	s := newStory(t)
	s.app(configMap("settings", "a: one"))
	s.helm("helm3", "install", "app", "charts/app", "--create-namespace")
	s.ok("apply").has("Plan: 1 to adopt.", "Result: 1 adopted.").lacks("unchanged")
	s.alpha().edit("ConfigMap/settings", "data: {a: mine}")
	s.ok("apply").has("Plan: 1 drifted.", "Result: 1 unchanged. 1 release left drifted.")
}

func TestALongMarkdownReportKeepsWhatFits(t *testing.T) {
	s := newStory(t)
	s.chart("old", configMap("spare", "a: one"))
	s.state("old")
	s.ok("apply")
	s.chart("app", configMapsWith(300, "text: "+strings.Repeat("x", 300))...)
	s.state("app", "old, installed: false")
	out := s.ok("diff", "--output", "markdown").has("**Plan: 1 to install, 1 to uninstall.**",
		"- **Deletes** $NS/old on alpha: the release, with ConfigMap spare", "| 300 to create |", "text: xxx",
		"+ ConfigMap $NS/settings-299", "Some sections are shortened")
	if size := len(out.stdout); size < 55_000 || size > 65_536 {
		t.Fatalf("the report has %d bytes, and should nearly fill a comment", size)
	}
}
