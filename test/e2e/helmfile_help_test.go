package e2e

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	helpCommand = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) +\S`)
	helpFlag    = regexp.MustCompile(`(?m)^ {2,6}(?:(-\w), )?(--[\w-]+)(?: (\S+))?  `)
	notParsed   = regexp.MustCompile(`unknown (shorthand )?flag|unknown command|invalid argument|needs an argument|takes no argument`)
)

// helpCommands returns a command of Helmfile's and all beneath it, each with its help.
func (s *story) helpCommands(command ...string) map[string]string {
	help := s.helmfile(append(command, "--help")...).exits(0).stdout
	all := map[string]string{strings.Join(command, " "): help}
	_, list, _ := strings.Cut(help, "Available Commands:\n")
	list, _, _ = strings.Cut(list, "\n\n")
	for _, match := range helpCommand.FindAllStringSubmatch(list, -1) {
		for name, text := range s.helpCommands(append(slices.Clone(command), match[1])...) {
			all[name] = text
		}
	}
	return all
}

// checkFlags gives a command all the flags of Helmfile's help. Each must be in Keelson's own help, or be
// named by a warning or a refusal. It returns their number.
func (s *story) checkFlags(command []string, help string) int {
	s.t.Helper()
	samples := map[string]string{"--output": "json", "--log-level": "info", "--track-mode": "kubedog"}
	ours := s.ok(append(command, "--help")...).stdout
	var own, foreign, short, foreignNames []string
	flags := helpFlag.FindAllStringSubmatch(help, -1)
	for _, flag := range flags {
		name, value := flag[2], []string{}
		if flag[3] != "" {
			value = []string{cmp.Or(samples[name], "1")}
		}
		if flag[1] != "" && name != "--help" {
			short = slices.Concat(short, flag[1:2], value)
		}
		switch {
		case name == "--help":
		case strings.Contains(ours, " "+name+" "):
			own = slices.Concat(own, flag[2:3], value)
		default:
			foreign = slices.Concat(foreign, flag[2:3], value)
			foreignNames = append(foreignNames, name)
		}
	}
	for _, args := range [][]string{own, short} {
		if out := s.run(slices.Concat(command, args)...); notParsed.MatchString(out.stderr) {
			s.t.Errorf("a flag is not understood:\n%s", out)
		}
	}
	out := s.run(slices.Concat(command, foreign)...)
	for _, name := range foreignNames {
		if !regexp.MustCompile(name + ` (has no effect|is not supported), since \S`).MatchString(out.stderr) {
			s.t.Errorf("%s is neither in the help, nor named by a warning or a refusal:\n%s", name, out)
		}
	}
	return len(flags)
}

// The folder has no state, so no command gets further than its command line.
func TestHelmfilesCommandsAndFlagsWorkOrAreRefused(t *testing.T) {
	s := newStory(t)
	var refused []string
	checked := 0
	for name, help := range s.helpCommands() {
		command := strings.Fields(name)
		switch out := s.run(append(command, "--help")...); {
		case name == "":
			s.ok("--version").has("keelson")
			s.ok("-v").has("keelson")
		case out.code != 0:
			out.exits(3).has("Helmfile's " + command[0] + " is not supported: ")
			refused = append(refused, name)
		case name == "completion": // it only groups the shells
		default:
			checked += s.checkFlags(command, help)
		}
	}
	slices.Sort(refused)
	s.equal(refused, []string{"cache", "cache cleanup", "cache info", "create", "unittest"})
	if checked < 700 {
		t.Fatalf("only %d flags were found in Helmfile's help", checked)
	}
	s.equal(s.ok("ver").stdout, s.ok("version").stdout)
}

func TestHelmfilesFlagsAreJudgedByTheirValues(t *testing.T) {
	s := newHelmfileStory(t, "-- helmfile.yaml --\nreleases: [{name: a, namespace: $NS, kubeContext: alpha, chart: ./echo}]\n")
	s.run("destroy", "--yes", "--cascade", "orphan").exits(3).has("--cascade is not supported", "helm uninstall")
	s.ok("destroy", "--yes", "--cascade", "foreground").has("--cascade has no effect")
	s.run("diff", "--reuse-values").exits(3).has("helm get values")
	s.ok("diff", "--reuse-values=false", "--args", "")
	s.run("template", "--template-args=--dry-run=server").exits(3).has("--template-args is not supported", "--validate")
	s.run("diff", "--template-args=--set=a=b").exits(3).has("--template-args is not supported")
	s.ok("diff", "--template-args=--dry-run=server", "--server-side", "auto").
		has("--template-args has no effect", "--server-side has no effect")
	s.run("diff", "--output", "simple").exits(3).has("--suppress-diff")
	s.ok("-i", "list").has("--interactive has no effect")
	s.run("-i", "apply").exits(1).lacks("has no effect", "installed in")
	s.ok("completion", "bash", "--no-descriptions").has("__completeNoDesc")

	s.setenv("HELMFILE_QUIET", "true")
	s.equal(s.ok("apply").stderr, "")
	s.ok("sync", "--quiet=false").has("upgraded to revision 2")
	s.setenv("HELMFILE_LOG_LEVEL", "debug")
	s.ok("diff").has("level=DEBUG")
	s.ok("diff", "--log-level", "info").lacks("level=DEBUG")
}
