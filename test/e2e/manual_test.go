package e2e

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// page is a file of the manual.
type page struct {
	name, text string
	// walked is true for the tutorial and the guides, whose commands are run from the first to the last.
	walked bool
}

func manualPages(t *testing.T) (pages []page) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(world.root, "docs/*.md")) // the patterns are valid
	beneath, _ := filepath.Glob(filepath.Join(world.root, "docs/*/*.md"))
	for _, path := range slices.Concat([]string{filepath.Join(world.root, "README.md")}, paths, beneath) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		name := filepath.Base(path)
		pages = append(pages, page{name, string(text), name == "tutorial.md" || filepath.Base(filepath.Dir(path)) == "guides"})
	}
	return pages
}

var (
	fencedBlock = regexp.MustCompile("(?s)```(\\w*)\n(.*?)```")
	codeSpan    = regexp.MustCompile("`([^`\n]+)`")
	// invocation is Keelson with its variables and arguments, without what its output is given to.
	invocation   = regexp.MustCompile(`(?:^|[(|;&])\s*((?:\w+=\S+ )*)(?:bin/)?(keelson (?:'[^']*'|"[^"]*"|[^|>)#;&\\])*)`)
	optionalPart = regexp.MustCompile(` \[[^]]*\]`)
)

func (p page) blocks(language string) (texts []string) {
	for _, block := range fencedBlock.FindAllStringSubmatch(p.text, -1) {
		if block[1] == language {
			texts = append(texts, block[2])
		}
	}
	return texts
}

// scripts returns Keelson's commands: those of each block together, and each one in the prose alone.
// Other programs (make, go, docker, kubectl, sops) are never run.
func (p page) scripts() (scripts [][]string) {
	add := func(lines ...string) {
		var script []string
		for _, line := range lines {
			for _, match := range invocation.FindAllStringSubmatch(line, -1) {
				script = append(script, strings.TrimSpace(match[1]+match[2]))
			}
		}
		if len(script) > 0 {
			scripts = append(scripts, script)
		}
	}
	for _, block := range fencedBlock.FindAllStringSubmatch(p.text, -1) {
		lines := strings.Split(strings.ReplaceAll(block[2], "\\\n", ""), "\n")
		for i, line := range lines {
			// Outside a block of shell, what has no prompt is output.
			if typed, prompted := strings.CutPrefix(strings.TrimSpace(line), "$ "); prompted || block[1] == "sh" {
				lines[i] = typed
			} else {
				lines[i] = ""
			}
		}
		add(lines...)
	}
	for _, span := range codeSpan.FindAllStringSubmatch(fencedBlock.ReplaceAllString(p.text, ""), -1) {
		add(optionalPart.ReplaceAllString(span[1], ""))
	}
	return scripts
}

// whyNotRun is the only way for one of Keelson's commands to be left out.
func whyNotRun(command string) string {
	for pattern, why := range map[string]string{
		`keelson .*[ /][A-Z]+( |$)|keelson [A-Z]`: "it has a placeholder",
		`://|KUBECONFIG=|--kubeconfig`:            "it would leave the sandbox",
		` (-w|--watch)\b`:                         "it never ends",
	} {
		if regexp.MustCompile(pattern).MatchString(strings.ReplaceAll(command, "HEAD", "head")) {
			return why
		}
	}
	return ""
}

// runManual runs each command on clusters that hold the applied reference estate, so that it must
// exit 0. Each script starts in a folder of its own, and one that repeats is run once.
func runManual(t *testing.T, sandbox *sandbox) {
	pages, seen := manualPages(t), map[string]bool{}
	for _, p := range pages {
		if p.walked {
			continue
		}
		for _, script := range p.scripts() {
			script = slices.DeleteFunc(script, func(command string) bool {
				why := whyNotRun(command)
				if why != "" {
					t.Logf("%s: %s is not run, since %s", p.name, command, why)
				}
				return why != ""
			})
			if len(script) == 0 {
				continue
			}
			kind, prepare := "estate", func(s *story) { s.copyEstate(pages) }
			if strings.HasPrefix(script[0], "keelson init") {
				kind = "empty"
				prepare = (*story).useHelmsRepositories
			} else if p.name == "helmfile.md" {
				kind = "helmfile"
				prepare = (*story).installWithHelmfile
			}
			key := kind + strings.Join(script, "\n")
			if seen[key] {
				continue
			}
			seen[key] = true
			t.Run(p.name+" "+script[0], func(t *testing.T) {
				s := newReader(t, sandbox)
				prepare(s)
				for _, command := range script {
					t.Log("$", command)
					s.startProgram("sh", "-c", command).wait().exits(0)
				}
			})
		}
	}
	if len(seen) == 0 {
		t.Error("no command was run")
	}
}

// newReader has Keelson on its PATH, a current context, and the key.txt and age-keygen of the install page.
func newReader(t *testing.T, sandbox *sandbox) *story {
	t.Helper()
	s := newStoryOn(t, sandbox)
	s.unsetVariables("SOPS_AGE_KEY=")
	s.write("key.txt", s.key.String()+"\n")
	s.script(".bin/age-keygen", "echo "+s.key.Recipient().String())
	s.setPath(filepath.Dir(world.keelson), filepath.Join(s.dir, ".bin"))
	s.write(".context", "current-context: demo\n")
	s.setenv("KUBECONFIG", filepath.Join(s.dir, ".context")+string(os.PathListSeparator)+sandbox.kubeconfig)
	return s
}

// copyEstate makes a clone of the reference estate, with the bundles that the page on health checks speaks of.
func (s *story) copyEstate(pages []page) {
	s.t.Helper()
	folders := map[string]string{"environments": "", "releases": "", "values": "", "health/opa": "argo-cd/resource_customizations"}
	for from, to := range folders {
		s.check(os.CopyFS(filepath.Join(s.dir, cmp.Or(to, from)), os.DirFS(filepath.Join(world.root, from))))
	}
	text, err := os.ReadFile(filepath.Join(world.root, "keelson.yaml"))
	s.check(err)
	s.write("keelson.yaml", string(text))
	s.writeTheManualsBundle("health/mine", pages)
	s.setenv("GIT_CONFIG_NOSYSTEM", "1")
	s.git("init", "--initial-branch=main")
	s.introduce("A Reader")
	s.git("add", ".")
	s.git("commit", "--message", "Copy the estate")
	s.git("update-ref", "refs/remotes/origin/main", "HEAD")
}

// writeTheManualsBundle puts together the script, the fixtures and the bundle.yaml that the manual shows.
func (s *story) writeTheManualsBundle(dir string, pages []page) {
	p := pages[slices.IndexFunc(pages, func(p page) bool { return p.name == "health-checks.md" })]
	s.write(dir+"/example.org/Widget/health.lua", p.blocks("lua")[0])
	s.write(dir+"/_.example.org/_/health.lua", p.blocks("lua")[0])
	s.write(dir+"/example.org/Widget/health_test.yaml", p.blocks("yaml")[0])
	s.write(dir+"/bundle.yaml", p.blocks("yaml")[1])
	s.write(dir+"/example.org/Widget/testdata/failing.yaml", `{apiVersion: example.org/v1, kind: Widget,
  status: {conditions: [{type: Ready, status: "True"}, {type: Synced, status: "False", message: access denied}]}}`)
}

// useHelmsRepositories lets init find out where the estate's charts came from.
func (s *story) useHelmsRepositories() {
	s.t.Helper()
	for _, entry := range s.sandbox.env {
		if mirror, ok := strings.CutPrefix(entry, "KEELSON_CHART_MIRROR="); ok {
			s.tool("helm3", "repo", "add", "charts", mirror)
		}
	}
}

// installWithHelmfile leaves a Helmfile repository whose environment prod is installed, in the story's namespace.
func (s *story) installWithHelmfile() {
	s.t.Helper()
	s.chart("app", configMap("settings", "a: b"))
	s.write("helmfile.yaml", "environments: {default: {}, prod: {}}\n---\nreleases: [{name: app, namespace: $NS, chart: ./charts/app}]\n")
	s.helmfile("-e", "prod", "sync").exits(0)
}

func TestCommandsAreFoundWhereverAPageHasThem(t *testing.T) {
	s := newStory(t)
	p := page{text: strings.ReplaceAll(`Run ´keelson graph [--env E]´, not ´keelson.yaml´ or ´helm list´.
´´´sh
docker build -t keelson .
KEY=k bin/keelson diff \
--env demo --allow-delete='a|b' > out   # keelson apply
kubectl get pods && keelson status | less
´´´
´´´console
$ keelson list
keelson apply is only output here
´´´`, "´", "`")}
	s.equal(p.scripts(),
		[][]string{{"KEY=k keelson diff --env demo --allow-delete='a|b'", "keelson status"}, {"keelson list"}, {"keelson graph"}})
	for command, runs := range map[string]bool{
		"KEY=k keelson diff --changed-since HEAD": true, "keelson explain TARGET": false, "keelson status --watch": false,
		"keelson list -f git::https://example.org/a.git": false, "KUBECONFIG=mine keelson diff": false,
	} {
		s.equal([]any{command, whyNotRun(command) == ""}, []any{command, runs})
	}
}

// A block with releases is a whole state. The reader has the files that it names, so each one that
// validate misses is supplied.
func TestTheManualsStatesAreValid(t *testing.T) {
	t.Parallel()
	pages, found := manualPages(t), 0
	missing := regexp.MustCompile(`the (chart|health bundle|[a-z ]*file) (\S+) does not exist`)
	for _, p := range pages {
		for _, block := range p.blocks("yaml") {
			if !strings.Contains("\n"+block, "\nreleases:") {
				continue
			}
			found++
			t.Run(p.name, func(t *testing.T) {
				s := newStoryOn(t, world.sandbox)
				if strings.Contains(block, "\n{{") {
					s.write("keelson.yaml.gotmpl", block)
				} else {
					s.write("keelson.yaml", block)
				}
				for supplied := map[string]bool{}; ; {
					r, before := s.run("validate"), len(supplied)
					for _, match := range missing.FindAllStringSubmatch(r.stderr, -1) {
						supplied[match[2]] = true
						s.supply(match[1], match[2], pages)
					}
					if len(supplied) == before {
						r.exits(0)
						return
					}
				}
			})
		}
	}
	if found == 0 {
		t.Error("no state was found")
	}
}

func (s *story) supply(kind, path string, pages []page) {
	s.t.Helper()
	switch {
	case kind == "chart":
		s.echoChart(path)
	case kind == "health bundle":
		s.writeTheManualsBundle(path, pages)
	case strings.Contains(path, ".sops."):
		s.encrypt(path, "password: not-a-real-one\n")
	default:
		s.write(path, "{}\n")
	}
}
