package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// snapshot returns every path beneath the story's folder, with each file's text.
func (s *story) snapshot() map[string]string {
	s.t.Helper()
	all := map[string]string{}
	s.check(fs.WalkDir(os.DirFS(s.dir), ".", func(path string, entry fs.DirEntry, err error) error {
		all[path] = ""
		if err == nil && !entry.IsDir() {
			all[path] = s.read(path)
		}
		return err
	}))
	return all
}

func TestImportAddsReleasesAndChangesNothing(t *testing.T) {
	s := newStory(t)
	server := s.installWithHelm("")
	s.tool("helm3", "repo", "remove", "main")
	state := "name: $NS\nclusters: {alpha: {}, beta: {}}\n" +
		"environments: {test: {clusters: [alpha]}, live: {clusters: [beta], after: [test]}}\n" +
		"repositories: [{name: ours, url: '" + server.URL + "'}]\ninclude: [releases/*.yaml]\n"
	s.write("keelson.yaml", state)
	s.write("releases/mine.yaml", shopReleases("mine, chart: ours/app, version: ^1"))
	s.ok("deps")
	s.ok("apply")

	before := s.snapshot()
	s.run("import", "-n", "$NS").exits(3).has("--age RECIPIENT", "nothing was written")
	s.run("import", "-n", "$NS", "-l", "tier=web").exits(3).has("only the labels name, namespace and chart")
	s.ok("import", "-n", "$NS", "-l", "name=mine").has("the state has the 2 matching releases already")
	s.equal(s.snapshot(), before)

	s.write(".sops.yaml", "creation_rules: [{path_regex: 'sops.yaml$', age: "+s.key.Recipient().String()+"}]\n")
	s.ok("import", "-l", "namespace=$NS,name=app").has("Wrote releases/imported.yaml", "Changed keelson.lock").
		lacks(importedPassword, "bare")
	s.holdsNowhere(importedPassword)
	s.equal(s.read("keelson.yaml"), state)
	s.file("releases/imported.yaml").has("chart: ours/app", "clusters: [alpha, beta]").lacks("repositories")
	s.equal(s.ok("validate").stderr, "")
	s.clean()

	s.ok("import", "-n", "$NS", "-l", "chart=app", "--env", "test").has("$NS/bare", "releases/imported-2.yaml").lacks("$NS/app", "$NS/mine")
	s.ok("import", "-n", "$NS").has("nothing to import")
	s.clean()
	s.ok("apply")
	s.equal(s.alpha().revisions("app")+" "+s.alpha().revisions("bare")+" "+s.on("beta").revisions("app"), "deployed deployed deployed")
	s.clean()
}

func TestImportInsertsOnlyTheIncludedFilesName(t *testing.T) {
	s := newStory(t)
	s.installWithHelm("")
	const head = "clusters: {alpha: {}} # include: [not, this]\n"
	// What is between « and » is inserted.
	for name, text := range map[string]string{
		"none":     head + "«include: [imported.yaml]\n»",
		"unended":  head + "releases: []«\ninclude: [imported.yaml]\n»",
		"flow":     "include: [«imported.yaml, »'a.yaml'] # ours\n" + head,
		"empty":    head + "include: [«imported.yaml»]\n",
		"block":    head + "include: # ours\n  # - [old.yaml]\n\n«    - imported.yaml\n»    - a.yaml\n",
		"windows":  "\ufeffinclude:\r\n«- imported.yaml\r\n»- a.yaml\r\nclusters: {alpha: {}}\r\n",
		"wide":     "clusters: {alpha: {}} # ü\r\n«include: [imported.yaml]\r\n»",
		"template": head + "---\n{{ $a := \"a\" }}\ninclude:\n«  - imported.yaml\n»  - {{ $a }}.yaml\n",
	} {
		start, rest, _ := strings.Cut(text, "«")
		inserted, end, _ := strings.Cut(rest, "»")
		before, after, file := start+end, start+inserted+end, name+"/keelson.yaml"
		switch name {
		case "wide":
			encoder := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder()
			before, _ = encoder.String(before)
			after, _ = encoder.String(after)
		case "template":
			file += ".gotmpl"
		}
		s.write(file, before)
		s.write(name+"/a.yaml", "releases: []\n")
		s.ok("import", "-f", name, "-n", "$NS", "-l", "name=bare").has("Changed " + file)
		s.equal(s.read(file), after)
		s.clean("-f", name)
	}
}

func TestImportNeverGuessesARepository(t *testing.T) {
	s := newStory(t)
	server := s.installWithHelm("")
	s.packageChart("other", "2.0.0")
	other := s.serveFolder("other", "").URL
	imported := func(folder, repositories string) *result {
		s.write(folder+"/keelson.yaml", "clusters: {alpha: {}}\nrepositories: ["+repositories+"]\n")
		return s.ok("import", "-f", folder, "-n", "$NS", "-l", "name=bare")
	}
	// The state's main is not Helm's.
	imported("clash", "{name: main, url: '"+other+"'}")
	s.file("clash/imported.yaml").has(`{name: main-2, url: "`+server.URL, "chart: main-2/app")
	s.clean("-f", "clash")

	s.tool("helm3", "repo", "remove", "main")
	address, _ := s.serveRegistry()
	s.tool("helm3", "push", "repo/app-1.10.0.tgz", address, "--plain-http")
	imported("registry", "{name: a, url: '"+other+"'}, {name: hub, url: '"+address+"', plainHttp: true}")
	s.clean("-f", "registry")

	s.packageChart("other", "1.10.0")
	imported("two", "{name: a, url: '"+other+"'}, {name: b, url: '"+server.URL+"'}").
		has("FILL-IN/app in imported.yaml", "a and b have different")
	imported("locked", "{name: a, url: '"+s.serveFolder("repo", "a-password").URL+"'}").has("FILL-IN/app", "repository a was not searched")
}

func TestImportThatCannotBeDoneWholeLeavesNoTrace(t *testing.T) {
	s := newStory(t)
	s.installWithHelm("")
	const clusters = "clusters: {alpha: {}}\n"
	states := map[string][2]string{
		"helmfile/helmfile.yaml": {"releases: []\n", "is Helmfile's"},
		"bare/keelson.yaml":      {"releases: []\n", "declares no clusters"},
		"moved/keelson.yaml":     {clusters + "namespace: elsewhere\n", "would lack alpha/$NS/"},
		"anchored/keelson.yaml":  {clusters + "include: &files [mine.yaml]\n", "nothing was written"},
		"flow/keelson.yaml":      {"{clusters: {alpha: {}}}\n", "nothing was written"},
		"taken/keelson.yaml":     {clusters, "app.sops.yaml exists"},
		"wrong/keelson.yaml":     {"clusters: {alpha: {uid: another}}\n", "another"},
		"away/keelson.yaml":      {"clusters: {alpha: {}, gamma: {}}\n", "gamma"},
	}
	s.write("anchored/mine.yaml", shopReleases("mine, chart: main/app"))
	s.write(s.expand("taken/values/alpha/$NS/app.sops.yaml"), "mine\n")
	for file, c := range states {
		s.write(file, c[0])
		before := s.snapshot()
		s.fails("import", "-f", filepath.Dir(file), "-n", "$NS", "--age", s.key.Recipient().String()).has(c[1]).lacks(importedPassword)
		s.equal(s.snapshot(), before)
	}
}

func TestImportLeavesOutWhatTheStateKnowsInAnyWay(t *testing.T) {
	s := newStory(t)
	s.installWithHelm("")
	s.write("keelson.yaml", "name: $NS\nclusters: {alpha: {}}\n"+
		shopReleases("app, chart: main/app, installed: false", "new, chart: main/app, renamedFrom: bare"))
	s.ok("import", "-n", "$NS").has("the state has the 2 matching releases already")
}

func TestImportDoesNotMakeAReferenceOfAText(t *testing.T) {
	s := newStory(t)
	s.installWithHelm("")
	s.helm("helm3", "install", "sly", "main/app", "--set-string", "note=ref+file://keelson.yaml")
	s.ok(importing("new", "--age", s.key.Recipient().String())...).
		has("$NS/sly is left out, since its value note looks like a ref+ reference")
	s.file("new/keelson.yaml").has("name: bare").lacks("sly")
}
