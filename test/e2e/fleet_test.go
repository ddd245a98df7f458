package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// fleet is a git repository with a state for the environment test, which has the cluster of that name, and for
// production, which has the others and comes after it. Each release is a ConfigMap of its name with a value v.
//
// Unless the fleet has a sandbox of its own, each cluster is a namespace on beta.
type fleet struct {
	*story
	clusters []string
	real     bool
}

// A release is Degraded on the cluster that its value failsOn names, and wherever an operator has marked its present v as broken.
const fleetCheck = `
local marks = obj.metadata.annotations or {}
if obj.data.failsOn == obj.data.cluster or marks.broken == obj.data.v then
  return {status = "Degraded", message = obj.data.v .. " does not work"}
end
return {status = "Healthy"}
`

// newFleet takes more keys for production, and its clusters. It commits the releases web and db, each at "one".
func newFleet(t *testing.T, production string, clusters ...string) *fleet {
	t.Helper()
	return (&fleet{story: newStory(t)}).declare(production, clusters)
}

func (f *fleet) declare(production string, clusters []string) *fleet {
	f.t.Helper()
	f.clusters = append([]string{"test"}, clusters...)
	f.setenv("GIT_CONFIG_NOSYSTEM", "1")
	f.unsetVariables("KEELSON_BRANCH=")
	f.git("init", "--initial-branch=main")
	f.introduce("Developer One")
	f.chart("app", configMap("{{ .Release.Name }}",
		`v: {{ quote .Values.v }}, other: kept, failsOn: "{{ .Values.failsOn }}", cluster: {{ .Values.cluster }}`))
	f.write("checks/ConfigMap/health.lua", fleetCheck)
	f.write("checks/bundle.yaml", "timeouts: [{kind: ConfigMap, grace: 1s}]\n")
	f.write("values/cluster.yaml.gotmpl", "cluster: {{ .Cluster.Name }}\n")
	text := "name: $NS\nhealth: [./checks]\nhelmDefaults: {timeout: 3}\nclusters:\n"
	for _, cluster := range f.clusters {
		text += fmt.Sprintf("  %s: {context: %s}\n", cluster, f.contextOf(cluster))
	}
	text += "environments:\n  test: {clusters: [test]}\n"
	text += fmt.Sprintf("  production: {clusters: [%s], after: [test], %s}\nreleases:\n", strings.Join(clusters, ", "), production)
	for _, name := range []string{"web", "db"} {
		text += fmt.Sprintf("  - {name: %s, namespace: '$NS-{{ .Cluster.Name }}', chart: ./charts/app,"+
			" values: [values/cluster.yaml.gotmpl, values/%[1]s.yaml]}\n", name)
		f.set(name, "one")
	}
	f.write("keelson.yaml", text)
	f.commit()
	return f
}

func (f *fleet) contextOf(cluster string) string {
	if f.real {
		return cluster
	}
	return "beta"
}

// installed applies the first commit without waiting for anything.
func (f *fleet) installed() *fleet {
	f.t.Helper()
	f.ok("apply", "--wait=false", "--skip-soak")
	return f
}

// commit returns the new commit.
func (s *story) commit() string {
	s.t.Helper()
	s.git("add", "--all")
	s.git("commit", "--allow-empty", "--message", "Change the platform")
	return s.git("rev-parse", "HEAD")
}

// change commits a release's v, with any more values: "two" or "two\nfailsOn: eu".
func (f *fleet) change(release, v string) string {
	f.t.Helper()
	f.set(release, v)
	return f.commit()
}

func (f *fleet) at(cluster string) *kube { return f.on(f.contextOf(cluster)).in("$NS-" + cluster) }

// runs checks a release's v on each cluster, in their order: "two two one".
func (f *fleet) runs(release, want string) {
	f.t.Helper()
	var got []string
	for _, cluster := range f.clusters {
		got = append(got, f.valueOn(cluster, release))
	}
	f.equal(strings.Join(got, " "), want)
}

func (f *fleet) valueOn(cluster, release string) string {
	if !f.at(cluster).exists("ConfigMap/" + release) {
		return "-"
	}
	return f.at(cluster).field("ConfigMap/"+release, "data v")
}

// breaks makes a release Degraded on a cluster for as long as it has that v. An empty v mends it.
func (f *fleet) breaks(cluster, release, v string) {
	f.t.Helper()
	f.at(cluster).as("operator").edit("ConfigMap/"+release, fmt.Sprintf("{metadata: {annotations: {broken: %q}}}", v))
}

func (f *fleet) helmOn(cluster string, args ...string) *result {
	f.t.Helper()
	return f.tool("helm3", append(args, "--kube-context", f.contextOf(cluster), "--namespace", "$NS-"+cluster)...)
}

// record makes Keelson reach one cluster through a recorder, and commits that.
func (f *fleet) record(cluster string) *recorder {
	f.t.Helper()
	f.replace("keelson.yaml", cluster+": {context: beta}", cluster+": {context: alpha}")
	f.commit()
	return f.on("beta").record()
}

func (f *fleet) cutOff(cluster string) {
	f.record(cluster).spoil(status(http.StatusUnauthorized), func(*http.Request) bool { return true })
}

// kill ends a run at once, and spares the next one the wait for its Leases to expire.
func (f *fleet) kill(p *process) {
	f.t.Helper()
	_ = p.cmd.Process.Kill() // it may have ended
	p.wait()
	for _, cluster := range f.clusters {
		for _, lease := range []string{"Lease/keelson-web", "Lease/keelson-db"} {
			if f.at(cluster).exists(lease) {
				f.at(cluster).delete(lease)
			}
		}
	}
}

// revision is an entry of the JSON that history prints.
type revision struct {
	Environment, Cluster, Name, Status, Chart string
	Commit, Branch, Author, By, Run, Plan     string
	Reason                                    string
	Revision, RollbackTo                      int
	Stamped, Uncommitted, SoakFailed          bool
}

func (s *story) history(selection ...string) []revision {
	s.t.Helper()
	var document struct {
		Version   int
		Revisions []revision
	}
	s.ok(append([]string{"history", "--output", "json"}, selection...)...).decode(&document)
	s.equal(document.Version, 1)
	return document.Revisions
}

// held checks all holds, given as "eu/web us/web".
func (s *story) held(want string) {
	s.t.Helper()
	var document struct {
		Holds []struct{ Cluster, Name string }
	}
	s.ok("hold", "--output", "json").decode(&document)
	var got []string
	for _, hold := range document.Holds {
		got = append(got, hold.Cluster+"/"+hold.Name)
	}
	s.equal(strings.Join(got, " "), want)
}
