package e2e

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

func TestWhatAPersonAddsIsDrift(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(deployment("web", 1, "image: web"), configMap("settings", "a: one"), secret("login", "user: admin"), webService(""))
	s.ok("apply")

	k.as("operator").edit("ConfigMap/settings", "{metadata: {labels: {seen: today}}, data: {filled: one}}")
	k.as("kubectl-rollout").edit("Deployment/web", "spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}}}")
	k.as("kubectl-annotate").edit("Secret/login", "metadata: {annotations: {helm.sh/resource-policy: keep}}")
	s.clean()

	k.as("kubectl-set").strategicEdit("Deployment/web",
		"spec: {template: {spec: {containers: [{name: main, env: [{name: AUTH, value: none}]}, {name: debug, image: shell}]}}}")
	k.as("k9s").edit("Secret/login", "stringData: {backdoor: Bittern5Sedge}")
	k.edit("Service/web", "spec: {type: NodePort}")
	diff := s.run("diff", "--detailed-exitcode").exits(2).lacks("Bittern5Sedge").has(
		"containers[main].env[AUTH] was added by kubectl-set; the edit is kept (edited 20", "containers[debug] was added",
		"data.backdoor was added by k9s",
		"spec.type was added")
	s.equal(strings.Count(diff.stdout, "drift: "), 5) // the type has brought a default along
	s.ok("diff", "--output", "json").has(`"added": true`, `"time": "20`)
	s.ok("sync")
	s.equal(k.secret("login", "backdoor"), "Bittern5Sedge")

	s.ok("apply", "--overwrite-drift")
	k.is("Deployment/web", "spec template spec containers 0 env", "")
	k.is("Deployment/web", "spec template spec containers 1", "")
	k.is("Deployment/web", "spec template metadata annotations", "map[kubectl.kubernetes.io/restartedAt:now]")
	k.is("Service/web", "spec type", "ClusterIP")
	k.is("Secret/login", "data backdoor", "")
	k.is("Secret/login", "metadata annotations helm.sh/resource-policy", "keep")
	k.is("ConfigMap/settings", "data filled", "one")
	s.clean()
}

func TestAnObjectIsNotDeletedWithAKeyThatAPersonAdded(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(configMap("labelled", "a: one"), configMap("extended", "a: one"))
	s.ok("apply")
	k.edit("ConfigMap/labelled", "metadata: {labels: {team: one}}")
	k.edit("ConfigMap/extended", "data: {b: by-hand}")
	s.app(configMap("other", "a: one"))
	refusals := s.ok("diff", "--output", "json").target("app").Refusals
	s.equal(len(refusals), 1)
	s.equal(refusals[0].Object, s.expand("ConfigMap $NS/extended"))
}

func TestOrderIsDriftWhereItHasMeaning(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	release := func(env string) {
		s.app(deployment("web", 1, "image: web, ports: [{containerPort: 80}, {containerPort: 81}], env: ["+env+"]"))
	}
	swap := func(list string) {
		at := "/spec/template/spec/containers/0/" + list
		k.patch(types.JSONPatchType, "Deployment/web", "[{op: move, from: "+at+"/0, path: "+at+"/1}]")
	}
	const host, address = "{name: HOST, value: db}", `{name: URL, value: "x://$(HOST)"}`
	release(host + ", " + address)
	s.ok("apply")
	swap("ports")
	s.clean()
	swap("env")
	s.run("diff", "--detailed-exitcode").exits(2).has("containers[main].env was changed")

	release(host + ", " + address + ", {name: MODE, value: one}")
	s.ok("apply")
	k.is("Deployment/web", "spec template spec containers 0 env 0 name", "URL")
	s.ok("apply", "--overwrite-drift")
	k.is("Deployment/web", "spec template spec containers 0 env 0 name", "HOST")
	s.clean()
}

func TestAPlaceholderThatIsFilledIsNoDrift(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	k.create(crd("Widget", ""))
	s.app(webService(`clusterIP: ""`), secret("tls", `certificate: ""`), widget("one", `peers: [{name: a, token: ""}]`),
		strings.Replace(claim("data"), "spec: {", `spec: {volumeName: "", `, 1))
	s.ok("apply")
	k.as("issuer").edit("Secret/tls", "stringData: {certificate: issued}")
	k.as("issuer").edit("Widget/one", "spec: {peers: [{name: a, token: issued}]}")
	s.clean()

	s.app(webService(""), secret("tls", "other: one"), widget("one", `size: 1, peers: [{name: a, token: ""}]`), claim("data"))
	s.equal(s.ok("apply", "--output", "json").target("app").changes(), []string{"update Secret/tls", "update Widget/one"})
	s.equal(k.secret("tls", "certificate"), "issued")
	k.is("Widget/one", "spec peers 0 token", "issued")
	s.clean()
}

func TestAServicesDiffIsTrue(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(webService("clusterIP: None"))
	s.ok("apply")
	s.app(webService(""))
	s.fails("apply").has("spec.clusterIP cannot be changed in place")
	s.ok("apply", "--allow-delete")
	s.equal(k.field("Service/web", "spec clusterIP") == "None", false)

	s.app(webService("type: NodePort"))
	s.ok("apply").has("nodePort: (allocated by the server)")
	s.clean()
}

func TestAnIgnoreRuleCanPickOneItemOfAnyList(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	k.create(crd("Widget", ""))
	release := func(items string) {
		s.chart("app", widget("one", "rules: ["+items+"]"))
		s.state(`app, ignoreDifferences: [{group: $GROUP, kind: Widget,
      jqPathExpressions: ['.spec.rules[] | select(.key == "injected")']}]`)
	}
	release("{key: own, value: one}")
	s.ok("apply")
	k.as("enforcer").edit("Widget/one", "spec: {rules: [{key: injected}, {key: own, value: one}]}")
	s.clean().lacks("warning")
	release("{key: own, value: two}, {key: new}")
	s.ok("apply")
	k.is("Widget/one", "spec rules", "[map[key:injected] map[key:own value:two] map[key:new]]")
	s.clean()
	k.edit("Widget/one", "spec: {rules: [{key: injected}, {key: own, value: by-hand}, {key: new}]}")
	s.run("diff", "--detailed-exitcode").exits(2)
}

func TestAnIgnoreRuleThatCannotActGetsAWarning(t *testing.T) {
	s := newStory(t)
	s.chart("app", deployment("web", 1, "image: web"))
	s.chart("other", configMap("settings", "a: one"))
	s.state(`app, ignoreDifferences: [{kind: Deployment, jsonPointers: [/spec/replicas]},
      {group: apps, kind: Deployment, jsonPointers: [/spec/paused, /spec/replica, /status/replicas],
       jqPathExpressions: ['.spec.template.spec.containers[] | select(.name == "mian")',
         '.spec.template.spec.containers[].env']}]`, "other")
	s.write("keelson.yaml", s.read("keelson.yaml")+"ignoreDifferences: [{kind: ConfigMap, jsonPointers: [/data/a]}]\n")
	s.ok("apply")
	for _, selection := range []string{"name!=none", "name=app"} {
		diff := s.clean("-l", selection).has(`{group: "", kind: Deployment, jsonPointers: /spec/replicas} matches no field`,
			"/spec/replica}", "/status/replicas}", "mian")
		s.equal(strings.Count(diff.String(), "matches no field"), 4)
	}
}

func TestAManifestChangeThatChangesNoObjectIsNoUpgrade(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	web := func(container string) string { return deployment("web", 1, "image: web, "+container) }
	s.app(web("resources: {requests: {cpu: 1m}}"))
	s.ok("apply")
	s.app(web("resources: {requests: {cpu: 0.001}}, args: [], terminationMessagePolicy: File"))
	s.clean().has("the manifest differs from that of revision 1, but no object would change")
	s.ok("apply")
	s.equal(k.revisions("app"), "deployed")

	k.edit("Deployment/web", "spec: {replicas: 2}")
	s.app(deployment("web", 2, "image: web, resources: {requests: {cpu: 1m}}"))
	s.ok("apply").has("no object changes; the new revision only records the state's new value for Deployment web spec.replicas")
	s.app(deployment("web", 2, "image: web, resources: {requests: {cpu: 1m}}"), hook(job("farewell", "farewell"), "pre-delete"))
	s.ok("apply").has("the new revision only records the state's new value for Job farewell")
	s.clean()
}

func TestANewAPIVersionIsNoDrift(t *testing.T) {
	s := newStory(t)
	const schema = "schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}"
	release := func(version, size, versions string) {
		s.app(strings.Replace(widget("one", "size: "+size), "/v1", "/"+version, 1))
		s.write("charts/app/crds/widgets.yaml", `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: widgets.$GROUP},
  spec: {group: $GROUP, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [`+versions+"]}}")
	}
	release("v1beta1", "5", "{name: v1beta1, served: true, storage: true, "+schema+"}")
	s.ok("apply")
	release("v1", "6", "{name: v1beta1, served: true, storage: false, "+schema+"}, {name: v1, served: true, storage: true, "+schema+"}")
	s.ok("apply").lacks("drift")
	s.alpha().is("Widget/one", "spec size", "6")
	s.clean()
}

func TestAnArgoMarkThatNamesAnotherObjectIsIgnored(t *testing.T) {
	s := newStory(t)
	s.app(configMap("tls", "a: one"))
	s.ok("apply")
	s.alpha().as("copier").edit("ConfigMap/tls",
		"metadata: {annotations: {argocd.argoproj.io/tracking-id: 'certs:/ConfigMap:elsewhere/tls'}}")
	s.app(configMap("tls", "a: two"))
	s.ok("apply")
	s.ok("destroy", "--yes")
	s.alpha().hasNo("ConfigMap/tls")
}

func TestASubchartsChangeWithinAnUnstableFieldIsAnUpgrade(t *testing.T) {
	s := newStory(t)
	s.app(configMap("settings", "a: one"))
	for _, host := range []string{"old", "new"} {
		s.chart("app/charts/db", configMap("db", `url: "u:{{ randAlpha 8 }}@`+host+`"`))
		s.replace("charts/app/charts/db/Chart.yaml", "app/charts/db", "db")
		s.ok("apply")
		s.equal(strings.HasSuffix(s.alpha().field("ConfigMap/db", "data url"), "@"+host), true)
		s.clean()
	}
}
