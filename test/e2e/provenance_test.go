package e2e

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// publisher has a signing key. Its public half is in keys/NAME.gpg, and the whole in keys/NAME.secret.
type publisher struct {
	*story
	name string
	key  *openpgp.Entity
}

func (s *story) newPublisher(name string) *publisher {
	s.t.Helper()
	anHourAgo := func() time.Time { return time.Now().Add(-time.Hour) }
	key, err := openpgp.NewEntity(name, "", name+"@example.org", &packet.Config{Time: anHourAgo})
	s.check(err)
	p := &publisher{s, name, key}
	p.saveKey(".secret", func(w io.Writer) error { return key.SerializePrivate(w, nil) })
	p.saveKey(".gpg", key.Serialize)
	return p
}

func (p *publisher) saveKey(extension string, serialize func(io.Writer) error) {
	p.t.Helper()
	var data bytes.Buffer
	p.check(serialize(&data))
	p.writeRaw("keys/"+p.name+extension, data.String())
}

func (p *publisher) armored() string {
	p.t.Helper()
	var text strings.Builder
	w, err := armor.Encode(&text, openpgp.PublicKeyType, nil)
	p.check(err)
	p.check(p.key.Serialize(w))
	p.check(w.Close())
	return text.String() + "\n"
}

// sign is packageChart with a provenance file.
func (p *publisher) sign(helm, folder, version string) string {
	p.t.Helper()
	p.chart("app", configMap("settings", "chart: "+p.name+"-{{ .Chart.Version }}"))
	p.tool(helm, "package", "charts/app", "--version", version, "--destination", folder,
		"--sign", "--key", p.name, "--keyring", "keys/"+p.name+".secret")
	p.tool("helm3", "repo", "index", folder)
	return folder + "/app-" + version + ".tgz"
}

// writeRaw is write for bytes that must stay as they are.
func (s *story) writeRaw(path, data string) {
	s.t.Helper()
	path = filepath.Join(s.dir, path)
	s.check(os.MkdirAll(filepath.Dir(path), 0o755))
	s.check(os.WriteFile(path, []byte(data), 0o644))
}

// helmVerifies asks Helm about an archive, with the publisher's key.
func (p *publisher) helmVerifies(archive string) bool {
	p.t.Helper()
	return p.startProgram(tool(p.t, "helm3"), "verify", archive, "--keyring", "keys/"+p.name+".gpg").wait().code == 0
}

const verified = "verify: true, keyring: keys/team.gpg"

func TestAMissingOrWrongSignatureStopsTheRunBeforeAnyWrite(t *testing.T) {
	s := newStory(t)
	team, stranger := s.newPublisher("team"), s.newPublisher("stranger")
	server := s.serveFolder("main", "repository-password")
	s.chart("first", configMap("first", "a: one"))
	s.write("keelson.yaml", `
clusters: {alpha: {}}
repositories: [{name: main, url: `+server.URL+`, username: ci, password: repository-password}]
releases:
  - {name: first, namespace: $NS, chart: ./charts/first}
  - {name: app, namespace: $NS, needs: [first], chart: main/app, version: 1.0.0, `+verified+`}
`)
	recorder := s.alpha().record()
	const archive = "main/app-1.0.0.tgz"
	refused := func(reasons ...string) {
		t.Helper()
		s.equal(team.helmVerifies(archive), false)
		s.fails("apply").has("keelson.yaml:5", "chart main/app").has(reasons...).lacks("repository-password")
		s.equal(recorder.writes(), []string(nil))
	}

	s.packageChart("main", "1.0.0")
	refused("it has no provenance file", "helm package --sign")
	for _, command := range []string{"sync", "diff", "template", "lint", "fetch", "deps"} {
		s.fails(command).has("it has no provenance file")
	}
	s.fails("validate", "--fetch").has("it has no provenance file")

	s.write(archive+".prov", "<html>Not here</html>")
	refused("is not a signed message")

	stranger.sign("helm3", "main", "1.0.0")
	refused(fmt.Sprintf("signed by the key %016X", stranger.key.PrimaryKey.KeyId), "not in the keyring keys/team.gpg")

	// The archive is replaced, and the index follows it.
	team.sign("helm3", "main", "1.0.0")
	s.packageChart("main", "1.0.0")
	refused("is not the one that was signed")

	team.sign("helm3", "main", "1.0.0")
	s.replace(archive+".prov", "name: app", "name: edited")
	refused("the signature in its provenance file is wrong")

	// An older version, which is properly signed, is served in its place.
	older := team.sign("helm3", "old", "0.9.0")
	s.writeRaw(archive, s.read(older))
	s.writeRaw(archive+".prov", s.read(older+".prov"))
	s.write("main/index.yaml", "apiVersion: v1\nentries: {app: [{version: 1.0.0, urls: [app-1.0.0.tgz]}]}\n")
	refused("the signed archive is app 0.9.0, not app 1.0.0")

	// None of what was refused has stayed in the cache.
	s.equal(team.helmVerifies(team.sign("helm3", "main", "1.0.0")), true)
	s.ok("apply")
	s.alpha().is("ConfigMap/settings", "data chart", "team-1.0.0")
	s.clean()
}

func TestACachedChartIsVerifiedOnEveryUse(t *testing.T) {
	s := newStory(t)
	team, successor := s.newPublisher("team"), s.newPublisher("successor")
	server := s.serveFolder("main", "")
	state := func(keys string) {
		s.remoteState("{name: main, url: "+server.URL+"}", "chart: main/app, version: 1.0.0, "+keys)
	}
	s.packageChart("main", "1.0.0")
	state("verify: false")
	s.ok("template").has("chart: main-1.0.0")
	s.equal(server.asked(), "/index.yaml /app-1.0.0.tgz")
	state(verified)
	s.fails("template").has("it has no provenance file")

	team.sign("helm4", "main", "1.0.0")
	server.asked()
	s.ok("template").has("chart: team-1.0.0")
	s.equal(server.asked(), "/index.yaml /app-1.0.0.tgz /app-1.0.0.tgz.prov")
	s.ok("template").has("chart: team-1.0.0")
	s.equal(server.asked(), "")

	s.setenv("KEELSON_CACHE_HOME", filepath.Join(s.dir, "cache"))
	s.ok("deps")
	kept, err := filepath.Glob(filepath.Join(s.dir, "cache/charts/*/*.prov"))
	s.check(err)
	s.equal(len(kept), 1)
	s.check(os.Truncate(kept[0], 100))
	s.ok("template").has("chart: team-1.0.0")
	server.asked()
	s.ok("template")
	s.equal(server.asked(), "")

	// A lock entry does not stand in for the signature.
	s.writeRaw("keys/team.gpg", s.read("keys/successor.gpg"))
	s.fails("template").has("not in the keyring")
	locked := s.read("keelson.lock")
	s.fails("deps").has("not in the keyring")
	s.equal(s.read("keelson.lock"), locked)
	successor.sign("helm3", "main", "1.0.0")
	s.fails("template").has("digest mismatch", "keelson deps")
	s.ok("deps")
	s.ok("template").has("chart: successor-1.0.0")
}

func TestChartsInARegistryAreVerified(t *testing.T) {
	s := newStory(t)
	team, stranger := s.newPublisher("team"), s.newPublisher("stranger")
	address, pushUnsigned := s.serveRegistry()
	pushUnsigned("1.0.0")
	s.tool("helm3", "push", stranger.sign("helm3", "oci", "1.1.0"), address, "--plain-http")
	s.tool("helm3", "push", team.sign("helm3", "oci", "1.2.0"), address, "--plain-http")
	pushed := s.tool("helm4", "push", team.sign("helm4", "oci", "1.3.0+build.1"), address, "--plain-http")
	_, digest, _ := strings.Cut(pushed.stdout+pushed.stderr, "Digest: ")
	repository := `{name: hub, url: "` + strings.TrimPrefix(address, "oci://") + `", oci: true, plainHttp: true, ` + verified + "}"
	for _, form := range [][2]string{
		{repository, "chart: hub/app"},
		{repository, "chart: " + address + "/app"},
		{"", "chart: " + address + "/app, plainHttp: true, " + verified},
	} {
		s.useColdCache()
		template := func(version string) *result {
			s.remoteState(form[0], form[1]+", version: '"+version+"'")
			return s.run("template")
		}
		template("1.0.0").exits(1).has("it has no provenance file")
		template("1.1.0").exits(1).has("not in the keyring")
		template("1.2.0").exits(0).has("chart: team-1.2.0")
		template("^1").exits(0).has("chart: team-1.3.0+build.1")
		template("@" + strings.Fields(digest)[0]).exits(0).has("chart: team-1.3.0+build.1")
	}
}

func TestAMirrorMustHaveThePublishersSignature(t *testing.T) {
	s := newStory(t)
	team, stranger := s.newPublisher("team"), s.newPublisher("stranger")
	origin, mirror := s.serveFolder("main", ""), s.serveFolder("mirror", "mirror-password")
	s.setenv("KEELSON_CHART_MIRROR", strings.Replace(mirror.URL, "//", "//ci:mirror-password@", 1))
	for _, source := range []string{origin.URL, "oci://" + origin.Listener.Addr().String() + "/team"} {
		s.useColdCache()
		s.remoteState("{name: main, url: '"+source+"', "+verified+"}", "chart: main/app, version: 1.0.0")
		s.removeFile(team.sign("helm3", "mirror", "1.0.0") + ".prov")
		s.fails("template").has("no provenance file in the mirror", "beside the archive").lacks("mirror-password")
		stranger.sign("helm3", "mirror", "1.0.0")
		s.fails("template").has("what the mirror", "not in the keyring").lacks("mirror-password")
		team.sign("helm3", "mirror", "1.0.0")
		s.ok("template").has("chart: team-1.0.0")
	}
	s.equal(origin.asked(), "")
}

func TestArchivesAreVerifiedAndFoldersCannotBe(t *testing.T) {
	s := newStory(t)
	team := s.newPublisher("team")
	archive := team.sign("helm3", "main", "1.0.0")
	s.writeRaw("main/app-2.0.0.tgz", s.read(archive))
	s.writeRaw("main/app-2.0.0.tgz.prov", s.read(archive+".prov"))
	s.equal(team.helmVerifies("main/app-2.0.0.tgz"), false)
	s.packageChart("main", "3.0.0")
	server := s.serveFolder("main", "")
	for _, form := range []string{"./main/app-%s.tgz", server.URL + "/app-%s.tgz", server.URL + "/app-%s.tgz?token=in-the-query"} {
		template := func(version string) *result {
			s.remoteState("", "chart: '"+fmt.Sprintf(form, version)+"', "+verified)
			return s.run("template").lacks("in-the-query")
		}
		template("1.0.0").exits(0).has("chart: team-1.0.0")
		template("2.0.0").exits(1).has(`it was signed as "app-1.0.0.tgz", not as "app-2.0.0.tgz"`)
		template("3.0.0").exits(1).has("it has no provenance file")
	}
	s.remoteState("{name: main, url: "+server.URL+", "+verified+"}", "chart: "+server.URL+"/app-3.0.0.tgz")
	s.fails("template").has("it has no provenance file")

	// Git may check a provenance file out with Windows line ends.
	s.replace(archive+".prov", "\n", "\r\n")
	s.remoteState("", "chart: ./"+archive+", "+verified)
	s.ok("validate")

	s.git("init", "--quiet", "--initial-branch", "main")
	s.introduce("someone")
	s.git("add", "charts", "main")
	s.git("commit", "--quiet", "--message", "charts")
	s.remoteState("", "chart: 'git::file://"+s.dir+"@"+archive+"?ref=main', "+verified)
	s.ok("template").has("chart: team-1.0.0")
	for _, folder := range []string{"./charts/app", "'git::file://" + s.dir + "@charts/app?ref=main'"} {
		s.remoteState("", "chart: "+folder+", "+verified)
		s.fails("template").has("keelson.yaml:4", "a folder has no signature", "verify: false")
	}
}

func TestDependenciesAreVerifiedAsTheirRepositoryAsks(t *testing.T) {
	s := newStory(t)
	team := s.newPublisher("team")
	server := s.serveFolder("main", "")
	repository := "{name: main, url: " + server.URL + ", " + verified + "}"
	s.chart("parent", configMap("parent", "a: one"))
	s.chart("plain", configMap("plain", "a: one"))
	s.write("charts/parent/Chart.yaml",
		"apiVersion: v2\nname: parent\nversion: 1.0.0\ndependencies: [{name: app, version: 1.0.0, repository: "+server.URL+"}]\n")
	s.writeRaw("charts/parent/charts/app-1.0.0.tgz", s.read(s.packageChart("main", "1.0.0")))
	const added = "chart: ./charts/plain, verify: false, dependencies: [{chart: main/app, version: 1.0.0}]"
	for _, release := range []string{"chart: ./charts/parent", "chart: ./charts/parent, verify: false", added} {
		s.remoteState(repository, release)
		s.fails("template").has("it has no provenance file")
	}
	s.remoteState(repository, "chart: ./charts/parent, skipDeps: true")
	s.ok("template").has("chart: main-1.0.0", "the copy of app in charts/ is not verified")

	team.sign("helm3", "main", "1.0.0")
	for _, release := range []string{"chart: ./charts/parent", added} {
		s.remoteState(repository, release)
		s.ok("template").has("chart: team-1.0.0")
	}

	// A release's own verify covers the charts that it adds.
	s.packageChart("main", "2.0.0")
	s.remoteState("{name: main, url: "+server.URL+"}",
		"chart: main/app, version: 1.0.0, "+verified+", dependencies: [{chart: main/app, version: 2.0.0, alias: extra}]")
	s.fails("template").has("dependencies: chart main/app", "it has no provenance file")

	s.replace("charts/parent/Chart.yaml", server.URL, `"@main"`)
	s.remoteState("{name: main, url: 'git+file://"+s.dir+"@charts?ref=main', "+verified+"}", "chart: ./charts/parent")
	s.fails("template").has("dependency app", "a folder in git has no signature")
}

func TestKeyringsAsPeopleSaveThem(t *testing.T) {
	s := newStory(t)
	team, other := s.newPublisher("team"), s.newPublisher("other")
	archive := team.sign("helm3", "main", "1.0.0")
	s.remoteState("", "chart: ./"+archive+", verify: true, keyring: keys/all")
	for _, text := range []string{
		s.read("keys/other.gpg") + s.read("keys/team.gpg"),
		other.armored() + team.armored(),
		"\ufeff" + strings.ReplaceAll("The team's key:\n\n"+team.armored(), "\n", "\r\n"),
	} {
		s.writeRaw("keys/all", text)
		s.ok("validate")
	}
	for _, text := range []string{"", "not a key\n", "\x00\x00\x00\x20\x01\x01\x00\x02KBXf", s.read("keys/team.gpg")[:100]} {
		s.writeRaw("keys/all", text)
		s.fails("validate").has("the keyring keys/all is not a list of OpenPGP keys", "gpg --export")
	}

	server := s.serveFolder("main", "")
	s.remoteState("{name: main, url: "+server.URL+"}", "chart: main/app, verify: true, keyring: keys/none.gpg")
	s.fails("validate").has("keelson.yaml:4", "verify needs the keyring keys/none.gpg")
	s.replace("keelson.yaml", ", keyring: keys/none.gpg", "")
	s.ok("validate")
	s.fails("template").has(".gnupg/pubring.gpg", "gpg --export")
	s.equal(server.asked(), "")
	s.writeRaw("gnupg/pubring.gpg", s.read("keys/team.gpg"))
	s.setenv("GNUPGHOME", filepath.Join(s.dir, "gnupg"))
	s.ok("template").has("chart: team-1.0.0")
}

func TestAnExpiredOrRevokedKeyVouchesForNothing(t *testing.T) {
	s := newStory(t)
	team := s.newPublisher("team")
	s.remoteState("", "chart: ./"+team.sign("helm3", "main", "1.0.0")+", "+verified)
	s.ok("template")

	identity := team.key.PrimaryIdentity()
	identity.SelfSignature.KeyLifetimeSecs = new(uint32(60))
	s.check(identity.SelfSignature.SignUserId(identity.Name, team.key.PrimaryKey, team.key.PrivateKey, nil))
	team.saveKey(".gpg", team.key.Serialize)
	s.fails("template").has("has expired", "keys/team.gpg")

	s.check(team.key.RevokeKey(packet.KeyCompromised, "", nil))
	team.saveKey(".gpg", team.key.Serialize)
	s.fails("template").has("is revoked")
}

// Helmfile checks a registry's chart when it pulls it, so its template command shows what it would verify.
func TestVerifyAndKeyringTakeHelmfilesPrecedence(t *testing.T) {
	s := newStory(t)
	team := s.newPublisher("team")
	s.newPublisher("other")
	address, _ := s.serveRegistry()
	s.tool("helm3", "push", team.sign("helm3", "oci", "1.0.0"), address, "--plain-http")
	state := func(defaults, repository, release string) {
		s.write("helmfile.yaml", fmt.Sprintf("helmDefaults: {plainHttp: true, %s}\n"+
			"repositories: [{name: hub, url: '%s', oci: true, plainHttp: true, %s}]\n"+
			"releases: [{name: app, namespace: app, chart: hub/app, version: 1.0.0, %s}]\n",
			defaults, strings.TrimPrefix(address, "oci://"), repository, release))
	}
	const right, wrong = "keyring: keys/team.gpg", "keyring: keys/other.gpg"
	for _, c := range []struct {
		defaults, repository, release string
		code                          int
	}{
		{"verify: true, " + wrong, "", "", 1},
		{"verify: true, " + wrong, "", "verify: false", 0},
		{"verify: true, " + wrong, "verify: false", "", 1},
		{"verify: false, " + wrong, "verify: true", "", 1},
		{wrong, "verify: true, " + right, "", 0},
		{right, "verify: true, " + right, wrong, 1},
		{wrong, wrong, "verify: true, " + right, 0},
		{wrong, "", "verifyTemplate: '{{ eq .Release.Name .Release.Namespace }}'", 1},
		{"verify: true, " + wrong, "", "verifyTemplate: '{{ ne .Release.Name .Release.Namespace }}'", 0},
	} {
		state(c.defaults, c.repository, c.release)
		s.setenv("HELMFILE_CACHE_HOME", t.TempDir())
		t.Logf("%+v", c)
		theirs, ours := s.helmfile("template").exits(c.code), s.run("template").exits(c.code)
		if c.code != 0 {
			theirs.has("signature made by unknown entity")
			ours.has("not in the keyring keys/other.gpg")
		}
	}
	// Helmfile lets a release's false win only over a repository that is no registry.
	state(wrong, "verify: true", "verify: false")
	s.ok("template")
}
