package e2e

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

type finding struct {
	ID, Severity, Cluster, Object, Message, Fix string
	Evidence                                    []string
}

// diagnosis is the JSON that doctor prints.
type diagnosis struct {
	Version  int
	Findings []finding
	Unseen   []struct{ Cluster, Subject, Reason string }
	Examined struct{ Clusters, Releases, Applications int }

	*result
}

// doctor checks what holds for every run: each finding is complete, and only an error fails it.
func (s *story) doctor(args ...string) *diagnosis {
	s.t.Helper()
	d := &diagnosis{result: s.run(append([]string{"doctor", "--output", "json"}, args...)...)}
	d.decode(d)
	s.equal(d.Version, 1)
	code := 0
	for _, f := range d.Findings {
		if f.Cluster == "" || f.Message == "" || f.Fix == "" || len(f.Evidence) == 0 {
			s.t.Fatalf("an incomplete finding: %+v", f)
		}
		if f.Severity == "error" {
			code = 1
		}
	}
	d.exits(code)
	return d
}

// doctorOwn leaves out Argo CD, whose objects on the shared clusters belong to other stories.
func (s *story) doctorOwn(args ...string) *diagnosis {
	s.t.Helper()
	return s.doctor(append([]string{"-l", "namespace=$NS"}, args...)...)
}

// finds checks all findings, each spelt "id object", or "id cluster" if it has no object.
func (d *diagnosis) finds(want ...string) *diagnosis {
	d.s.t.Helper()
	return d.findsAbout("", want...)
}

// findsAbout checks the findings whose object has the text in its name.
func (d *diagnosis) findsAbout(text string, want ...string) *diagnosis {
	d.s.t.Helper()
	var got []string
	for _, f := range d.Findings {
		if strings.Contains(f.Object, d.s.expand(text)) {
			got = append(got, f.ID+" "+cmp.Or(f.Object, f.Cluster))
		}
	}
	for i := range want {
		want[i] = d.s.expand(want[i])
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		d.s.t.Fatalf("want the findings\n  %s\ngot\n  %s\n%s", strings.Join(want, "\n  "), strings.Join(got, "\n  "), d.result)
	}
	return d
}

func (d *diagnosis) omits(texts ...string) *diagnosis {
	d.s.t.Helper()
	d.lacks(texts...)
	return d
}

// says checks that a finding of the rule has all the texts, and returns it.
func (d *diagnosis) says(id string, texts ...string) finding {
	d.s.t.Helper()
	for _, f := range d.Findings {
		all := strings.Join(append([]string{f.Object, f.Message, f.Fix}, f.Evidence...), "\n")
		if f.ID == id && !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(all, d.s.expand(text)) }) {
			return f
		}
	}
	d.s.t.Fatalf("no finding %s with %q in:\n%s", id, texts, d.result)
	return finding{}
}

// follow runs the Keelson command at the end of a finding's fix.
func (s *story) follow(f finding) {
	s.t.Helper()
	words := strings.Fields(f.Fix[strings.LastIndex(f.Fix, "\n")+1:])
	s.equal(words[0], "keelson")
	s.ok(words[1:]...)
}

func TestDoctorsRulesAreDocumentedAndTested(t *testing.T) {
	s := newStory(t)
	s.dir = world.root
	_, table, _ := strings.Cut(s.read("docs/reference/doctor.md"), "\n## Rules\n\n")
	table, _, _ = strings.Cut(table, "\n\n")
	s.equal(table+"\n", s.ok("doctor", "--rules", "--output", "markdown").stdout)

	files, err := filepath.Glob(filepath.Join(world.root, "test/e2e/doctor*_test.go"))
	s.check(err)
	var tests string
	for _, file := range files {
		tests += s.read("test/e2e/" + filepath.Base(file))
	}
	var listed struct{ Rules []struct{ ID string } }
	s.ok("doctor", "--rules", "--output", "json").decode(&listed)
	s.equal(len(listed.Rules), strings.Count(table, "\n")-1)
	for _, rule := range listed.Rules {
		if !strings.Contains(tests, `"`+rule.ID+" ") {
			t.Errorf("no test expects a finding of %s", rule.ID)
		}
	}
}

func TestDoctorGoesOnPastBrokenClusters(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(configMap("settings", "a: b"))
	s.ok("apply")
	k.create("{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: keelson-app}, " +
		"spec: {holderIdentity: gone, leaseDurationSeconds: 3600}}")

	broken := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	t.Cleanup(broken.Close)
	s.write("others.yaml", fmt.Sprintf(`
clusters:
  - {name: dead, cluster: {server: %q}}
  - {name: real, cluster: {server: %q, certificate-authority-data: %s}}
users:
  - {name: old, user: {token: an-expired-token}}
  - {name: plugin, user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: "false", interactiveMode: Never}}}
contexts:
  - {name: dead, context: {cluster: dead, user: old}}
  - {name: expired, context: {cluster: real, user: old}}
  - {name: logged-out, context: {cluster: real, user: plugin}}
`, broken.URL, k.config.Host, base64.StdEncoding.EncodeToString(k.config.CAData)))
	s.replace("keelson.yaml", "  alpha: {}\n", `  alpha: {labels: {well: "yes"}}
  beta: {uid: not-this-one}
  misspelt: {context: alhpa}
  dead: {kubeconfig: others.yaml}
  expired: {kubeconfig: others.yaml}
  logged-out: {kubeconfig: others.yaml}
`)
	d := s.doctorOwn().finds("cluster-uid beta", "cluster-context misspelt", "cluster-unreachable dead",
		"cluster-credentials expired", "cluster-credentials logged-out")
	d.lacks("an-expired-token").has("the cluster cannot be used", "it is being written by gone")
	d.says("cluster-uid", "set uid: "+s.on("beta").field("Namespace/kube-system", "metadata uid"))
	d.says("cluster-context", `did you mean "alpha"`)
	s.equal(d.Examined.Clusters, 1)

	s.doctorOwn("--cluster", "well=yes").finds()
	s.run("doctor", "-l", "name=nothing").exits(3)
	s.run("doctor", "--env", "nowhere").exits(3)
}

func TestDoctorFindsMissingPermissions(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(configMap("settings", "a: b"), deployment("web", 1, "image: web"))
	s.ok("apply")

	k.useRole("reader", `[{apiGroups: ["", apps], resources: [secrets, configmaps, deployments], verbs: [get, list]}]`)
	d := s.doctor().finds("permission-write Namespace $NS")
	d.says("permission-write", `- {apiGroups: ["apps"], resources: [deployments], verbs: [create, delete, patch, watch]}`,
		"may not create, delete, get, update leases")
	d.has("argocd-cm ConfigMaps outside $NS", "these credentials may not read them", "orphans were sought only")

	k.useRole("blind", `[{apiGroups: [""], resources: [secrets, configmaps], verbs: [get, list]}]`)
	d = s.doctor().finds("permission-read Namespace $NS", "permission-write Namespace $NS")
	d.says("permission-read", "may not get deployments.apps")
	d.has("Deployment objects of release $NS/app")

	s.replace("keelson.yaml", "alpha: {}", "alpha: {uid: some-uid}")
	s.doctor().finds("permission-read alpha").says("permission-read", "resourceNames: [kube-system]")
}

func TestDoctorKnowsWhatClaimsNeed(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(configMap("settings", "a: b"))
	s.ok("apply")
	k.useRole("writer", writerRules)
	s.doctorOwn().finds()

	s.replace("keelson.yaml", "releases:", "environments: {test: {clusters: [alpha], branches: ['*']}}\nreleases:")
	s.doctorOwn().finds("permission-write Namespace $NS").
		says("permission-write", `- {apiGroups: ["coordination.k8s.io"], resources: [leases], verbs: [list]}`)
	s.ok("status").has("read the claims")
	s.fails("claims", "list").has("read the claims")

	k.useRole("claimer", strings.Replace(writerRules, "[get, create, update, delete]", "[get, list, create, update, delete]", 1))
	s.doctorOwn().finds()
	s.ok("claims", "list")
}

func TestDoctorAsksTheChartRepository(t *testing.T) {
	s := newStory(t)
	s.packageChart("main", "1.0.0")
	server := s.serveFolder("main", "right-password")
	s.remoteState("{name: in-house, url: "+server.URL+", username: ci, password: right-password}", "chart: in-house/app, version: 1.0.0")
	s.ok("apply", "--cluster", "alpha")
	s.doctorOwn().finds().has("the objects of $NS/app", "not installed yet")

	s.replace("keelson.yaml", "right-password", "revoked-password")
	s.doctorOwn("--cluster", "alpha").finds("chart-only-cached release $NS/app")
	s.useColdCache()
	d := s.doctorOwn().finds("chart-unavailable release $NS/app", "chart-unavailable release $NS/app")
	d.lacks("revoked-password")
	d.says("chart-unavailable", "401", "check the repository's username and password")
	text := s.fails("doctor", "-l", "name=app").has("error chart-unavailable (2)\n  release $NS/app on alpha\n  release $NS/app on beta\n")
	s.equal(strings.Count(text.stdout, "401"), 1)
}

func TestDoctorNeedsNeitherKeysNorInputs(t *testing.T) {
	s := newStory(t)
	const password = "password-of-the-registry"
	s.chart("locked", deployment("web", 1, "image: 'fail-pull/{{ .Values.password }}'"))
	s.chart("unread", configMap("unread", "a: b"))
	s.chart("broken", configMap("broken", `a: {{ required "give it a name" .Values.name }}`))
	s.chart("dependent", widget("of-the-unread-crd", ""))
	s.encrypt("secrets.yaml", "password: "+password)
	s.state("locked, secrets: [secrets.yaml], wait: false", "unread, values: [absent.yaml]", "broken", "dependent, needs: [unread]")
	s.ok("apply", "-l", "name=locked")
	s.eventually(func() bool { return s.doctor("-l", "name=locked").lacks(password).code == 1 }, "the pull to fail")

	s.unsetVariables("SOPS_AGE_KEY")
	d := s.doctorOwn().finds("sops-key release $NS/locked", "pod-image-pull Deployment $NS/web",
		"input-invalid release $NS/unread", "plan-failed release $NS/broken")
	d.lacks(password).has("whether apply could plan $NS/locked, $NS/unread, $NS/dependent")
	d.says("sops-key", "secrets.yaml", s.key.Recipient().String(), "set SOPS_AGE_KEY_FILE")
	d.says("input-invalid", "absent.yaml does not exist")
	d.says("plan-failed", "give it a name")

	// Here not even the state can be read without the key.
	s.write("keelson.yaml.gotmpl", `
clusters: {alpha: {}}
environments: {default: {clusters: [alpha], secrets: [secrets.yaml]}}
---
releases:
  - {name: locked, namespace: $NS, chart: ./charts/locked, values: [{password: "{{ .Values.password }}"}]}
`)
	d = s.doctorOwn("-f", "keelson.yaml.gotmpl").finds("sops-key alpha", "pod-image-pull Deployment $NS/web")
	d.lacks(password)
	d.says("pod-image-pull", "keelson apply -f keelson.yaml.gotmpl")
}

func TestDoctorChecksAccessToStores(t *testing.T) {
	s := newStory(t)
	s.startVault().put("db", loginJSON(storedPassword))
	loginChart(s)
	s.write("values.yaml", "size: small\npassword: ref+vault://secret/db#/password\n")
	s.state("app, values: [values.yaml]")
	s.doctorOwn().finds()

	s.setenv("VAULT_TOKEN", "made-up-wrong-token")
	s.doctorOwn().finds("store-access release $NS/app").says("store-access", "values.yaml:2", "permission denied", "the token's policy")

	// Here not even the state can be read without the store.
	s.write("other.yaml.gotmpl", s.read("keelson.yaml")+`# {{ fetchSecretValue "ref+vault://secret/db#/user" }}`)
	s.doctorOwn("-f", "other.yaml.gotmpl").finds("store-access alpha").says("store-access", "other.yaml.gotmpl:6")
}
