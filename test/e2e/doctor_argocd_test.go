package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// Doctor looks at all of Argo CD on a cluster, so these stories take turns on clusters of their
// own. Each has an Argo CD of its own, in its namespace, and they play its controller.
func TestDoctorOnArgoCD(t *testing.T) {
	t.Parallel()
	sandbox := ownSandbox(t, "--clusters", "alpha,beta")
	for _, part := range []struct {
		name string
		tell func(*story)
	}{
		{"a healthy estate has no finding", doctorHealthyEstate},
		{"settings", doctorSettings},
		{"secrets and destinations", doctorRegistrations},
		{"applications", doctorApplications},
		{"syncs that do not end", doctorStuckSyncs},
		{"deletions that do not end", doctorStuckDeletions},
		{"what auto-sync passes over", doctorPassedOver},
		{"false green", doctorFalseGreen},
		{"outside the cluster", doctorWithoutSettings},
		{"no credential is printed", doctorCredentials},
		{"many findings stay readable", doctorManyFindings},
		{"nothing is written", doctorWritesNothing},
	} {
		t.Run(part.name, func(t *testing.T) {
			s := newStoryOn(t, sandbox)
			s.app(configMap("settings", "a: b"))
			s.replace("keelson.yaml", "  alpha: {}\n", "  alpha: {}\n  beta: {}\n")
			k := s.alpha()
			if part.name != "a healthy estate has no finding" && !k.exists("CustomResourceDefinition/applications.argoproj.io") {
				k.doctorCRDs()
			}
			part.tell(s)
		})
	}
}

// doctorCRDs creates the CRDs. As in Argo CD, Application has no status subresource.
func (k *kube) doctorCRDs() {
	k.t.Helper()
	for _, kind := range []string{"Application", "ApplicationSet"} {
		k.create(strings.NewReplacer("subresources: {status: {}}", "",
			"          properties:", "          x-kubernetes-preserve-unknown-fields: true\n          properties:").
			Replace(crdIn("argoproj.io", "v1alpha1", kind, "")))
	}
	k.create(crdIn("s3.aws.upbound.io", "v1", "Bucket", ""))
}

// bucket is a Crossplane resource that is Ready. Unless it is synced, its last update was refused.
func (k *kube) bucket(name, synced, annotations string) {
	k.t.Helper()
	k.create(fmt.Sprintf("{apiVersion: s3.aws.upbound.io/v1, kind: Bucket, metadata: {name: %s, annotations: {%s}}}", name, annotations))
	k.edit("Bucket.s3.aws.upbound.io/v1/"+name,
		fmt.Sprintf(`status: {conditions: [{type: Ready, status: "True"}, {type: Synced, status: %q, message: AccessDenied on update}]}`,
			synced), "status")
}

func argoSettings(data string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, labels: {app.kubernetes.io/part-of: argocd}}, " +
		"data: {" + data + "}}"
}

// shippedSettings is an argocd-cm with the shipped checks for Applications and Buckets.
func (s *story) shippedSettings() string {
	s.t.Helper()
	script := func(dir string) []byte {
		source, err := os.ReadFile(filepath.Join(world.root, "health", dir, "health.lua"))
		s.check(err)
		quoted, err := json.Marshal(string(source))
		s.check(err)
		return quoted
	}
	return argoSettings(fmt.Sprintf(
		"resource.customizations.health.argoproj.io_Application: %s, resource.customizations.health.s3.aws.upbound.io_Bucket: %s",
		script("argocd/argoproj.io/Application"), script("crossplane/_.upbound.io/_")))
}

func argoSecret(name, kind, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Secret, "+
		"metadata: {name: %s, labels: {argocd.argoproj.io/secret-type: %s}}, stringData: {%s}}", name, kind, data)
}

const argoApp = "Application.argoproj.io/v1alpha1/"

// application creates an Application that has no fault, and then applies the patch.
func (k *kube) application(name, patch string) {
	k.t.Helper()
	k.create(fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %[1]s}
spec:
  project: default
  source: {repoURL: "https://git.example.org/%[1]s.git", path: deploy, targetRevision: main}
  destination: {server: "https://kubernetes.default.svc"}
  syncPolicy: {automated: {selfHeal: true}}
status:
  reconciledAt: %[2]q
  health: {status: Healthy}
  sync: {status: Synced, revision: abc123}`, name, time.Now().UTC().Format(time.RFC3339)))
	if patch != "" {
		k.edit(argoApp+name, "{"+patch+"}")
	}
}

func owning(bucket string) string {
	return "status: {resources: [{group: s3.aws.upbound.io, version: v1, kind: Bucket, namespace: $NS, " +
		"name: " + bucket + ", status: Synced}]}"
}

func doctorHealthyEstate(s *story) {
	k := s.alpha()
	s.chart("app", deployment("web", 1, "image: web"), claim("data"))
	s.ok("apply")
	s.ok("doctor").has("alpha, beta: Argo CD: it is not on this cluster",
		"No findings. Examined 2 releases and 0 Applications on 2 clusters.")

	k.doctorCRDs()
	k.create(s.shippedSettings(),
		argoSecret("eks", "cluster",
			`name: eks, server: "arn:aws:eks:eu-west-1:123456789012:cluster/prod", config: '{"awsAuthConfig": {"clusterName": "prod"}}'`),
		argoSecret("git", "repository", `url: "git@git.example.org:shop.git", insecure: "false"`),
		`{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: teams}, `+
			`spec: {syncPolicy: {preserveResourcesOnDeletion: true}}}`)
	k.bucket("well", "True", "")
	k.application("shop", owning("well")+`, metadata: {annotations: {argocd.argoproj.io/sync-wave: "1"}}`)
	k.application("remote", "spec: {destination: {server: null, name: eks}}")
	d := s.doctor("--stuck-after", "0").finds()
	s.equal(d.Examined.Applications, 2)
	s.ok("doctor", "--output", "markdown").has("**No findings.")
}

// readyFirst has the fault of a widely copied Crossplane check: it stops at the first condition that it knows.
const readyFirst = `for _, c in ipairs(obj.status.conditions) do if c.type == 'Ready' then return {status = 'Healthy'} end ` +
	`if c.status == 'False' then return {status = 'Degraded'} end end`

func doctorSettings(s *story) {
	k := s.alpha()
	k.create(argoSettings(`
      resource.customizations.health.a_b_Kind: "return {}",
      resource.customizations.ignoreDifferences.apps_Deployment: "jsonPointer: [/spec/replicas]",
      resource.customizations.health.example.org_Widget: "local hs = {}\nif then",
      resource.customizations: "{'*.upbound.io/*': {health.lua: \"` + readyFirst + `\"}, 'iam.*/*': {health.lua: 'return {}'}}"`))
	k.edit("ConfigMap/argocd-cm", "metadata: {labels: null}")
	k.bucket("refused", "False", "")
	k.application("second", `metadata: {annotations: {argocd.argoproj.io/sync-wave: "2"}}`)

	const cm = "ConfigMap $NS/argocd-cm"
	d := s.doctor().findsAbout("$NS/", "argocd-cm-label "+cm, "argocd-cm-malformed "+cm, "argocd-cm-ignored "+cm, "argocd-lua-syntax "+cm,
		"argocd-wildcard-overlap "+cm, "argocd-lua-order "+cm, "argocd-waves-unchecked "+cm)
	d.says("argocd-cm-label", "label configmap/argocd-cm --overwrite app.kubernetes.io/part-of=argocd")
	d.says("argocd-cm-malformed", "resource.customizations.health.a_b_Kind")
	d.says("argocd-cm-ignored", "jsonPointer")
	d.says("argocd-lua-syntax", "example.org/Widget:2", "resource.customizations.health.example.org_Widget")
	d.says("argocd-wildcard-overlap", "*.upbound.io/* and iam.*/*")
	d.says("argocd-lua-order", "Bucket $NS/refused has [Ready=True, Synced=False], which gives Healthy",
		"[Synced=False, Ready=True] gives Degraded")
	d.says("argocd-waves-unchecked", "Application $NS/second is in wave 2")

	// The same object gives the shipped checks no trouble.
	k.delete("ConfigMap/argocd-cm")
	k.create(s.shippedSettings())
	s.doctor().findsAbout("$NS/")
}

func doctorRegistrations(s *story) {
	k := s.alpha()
	k.create(argoSettings(`cluster.inClusterEnabled: "false"`),
		argoSecret("good", "cluster", `name: good, server: "https://good.example.org/"`),
		argoSecret("hub", "cluster", `name: hub, server: "https://kubernetes.default.svc"`),
		argoSecret("good-once", "cluster", `name: good, server: "https://kubernetes.default.svc"`),
		argoSecret("hint", "cluster", `server: "https://e.example.org", config: '{"execProviderConfig": {"installHint": []}}'`),
		argoSecret("twin-a", "cluster", `name: twin, server: "https://a.example.org"`),
		argoSecret("twin-b", "cluster", `name: twin, server: "https://b.example.org"`),
		argoSecret("yaml", "cluster", `name: yaml, config: "bearerToken: abc"`),
		argoSecret("twice", "cluster", `server: "https://c.example.org\n", config: '"{}"'`),
		argoSecret("pem", "cluster", `server: "ftp://d.example.org", config: '{"tlsClientConfig": {"caData": "-----BEGIN"}}'`),
		argoSecret("repo", "repository",
			`type: svn, enableOCI: "yes", webhookManifestCacheWarmDisabled: "no", githubAppID: one, sshPrivateKey: flattened`),
		argoSecret("typo", "repo", `url: "https://git.example.org"`))
	k.application("known", `spec: {destination: {server: "https://good.example.org"}}`)
	k.application("unknown",
		`spec: {destination: {server: null, name: staging}}, status: {conditions: [{type: InvalidSpecError, message: no such cluster}]}`)
	k.application("ambiguous", `spec: {destination: {server: null, name: twin}}`)
	k.application("both", `spec: {destination: {name: good}}`)
	k.application("local", "")
	k.application("renamed", `spec: {destination: {server: null, name: hub}}`)
	k.application("moved", `spec: {destination: {server: null, name: good}}`)

	d := s.doctor().findsAbout("$NS/", "argocd-cluster-secret Secret $NS/yaml",
		"argocd-cluster-secret Secret $NS/twice", "argocd-cluster-secret Secret $NS/pem",
		"argocd-repo-secret Secret $NS/repo", "argocd-repo-secret Secret $NS/typo", "app-destination Application $NS/unknown",
		"app-destination Application $NS/ambiguous", "app-destination Application $NS/both", "app-destination Application $NS/local",
		"app-destination Application $NS/renamed", "argocd-cluster-secret Secret $NS/hint")
	d.says("argocd-cluster-secret", "server is missing", "config is not JSON")
	d.says("argocd-cluster-secret", "line break", "encodes it twice")
	d.says("argocd-cluster-secret", "neither an http(s) address", "not base64")
	d.says("argocd-repo-secret", "url is missing", "type must be", "enableOCI must be true or false",
		"githubAppID must be a whole number", "sshPrivateKey is not in PEM form")
	d.says("argocd-repo-secret", "webhookManifestCacheWarmDisabled must be true or false")
	d.says("app-destination", "$NS/renamed", "cluster.inClusterEnabled")
	d.says("app-destination", "no cluster Secret in the namespace $NS registers staging")
}

func doctorFalseGreen(s *story) {
	k, remote := s.alpha(), s.on("beta")
	remote.create(crdIn("s3.aws.upbound.io", "v1", "Bucket", ""))
	k.create(argoSettings(""),
		argoSecret("by-address", "cluster", fmt.Sprintf("name: spoke, server: %q", remote.config.Host)),
		argoSecret("by-name", "cluster", `name: beta, server: "https://private.example.org"`),
		argoSecret("far", "cluster", `name: far, server: "https://far.example.org"`))
	k.bucket("here", "False", "")
	k.bucket("exempt", "False", `argocd.argoproj.io/ignore-healthcheck: "true"`)
	remote.bucket("there", "False", "")
	remote.bucket("marked", "False", `argocd.argoproj.io/tracking-id: "named:s3.aws.upbound.io/Bucket:$NS/marked"`)
	k.application("local", owning("here"))
	k.application("exempt", owning("exempt"))
	k.application("honest", strings.Replace(owning("here"), "{", "{health: {status: Degraded}, ", 1))
	k.application("remote", owning("there")+", spec: {destination: {server: null, name: spoke}}")
	k.application("named", owning("marked")+", spec: {destination: {server: null, name: beta}}")
	k.application("namesake", owning("there")+", spec: {destination: {server: null, name: beta}}")
	k.application("far", owning("here")+", spec: {destination: {server: null, name: far}}")

	d := s.doctor().findsAbout("$NS/", "false-green Application $NS/local",
		"false-green Application $NS/remote", "false-green Application $NS/named")
	d.says("false-green", "Bucket $NS/there on beta is Degraded", "AccessDenied on update",
		"kubectl --context beta -n $NS describe bucket.s3.aws.upbound.io/there")
	d.has("the resources of Applications on far", "lack their tracking marks")
	s.doctor("--cluster", "alpha").findsAbout("$NS/", "false-green Application $NS/local").has("the resources of Applications on spoke")

	// A state that names its bundles is judged by those alone.
	s.replace("keelson.yaml", "releases:", "health: [opa]\nreleases:")
	s.doctor().findsAbout("$NS/")
}

func doctorWithoutSettings(s *story) {
	k := s.alpha()
	k.application("shop", `spec: {destination: {server: "https://unknown.example.org"}, source: {targetRevision: HEAD}}`)
	k.application("odd", "spec: {syncPolicy: automated}")
	s.doctor().findsAbout("$NS/", "app-head-revision Application $NS/shop").
		has("the settings of the Argo CD for the namespace $NS", "it may run outside the cluster",
			"it does not have the form that Argo CD defines")
	s.doctorOwn().finds().has("no selected release installs it")
}

// doctorWritesNothing runs last, over the faults of all the others and a plan with changes.
func doctorWritesNothing(s *story) {
	s.ok("apply")
	s.alpha().application("shop", "status: null")
	s.chart("app", configMap("settings", "a: changed"), configMap("new", "a: b"))
	recorder := s.alpha().record()
	s.doctor("--cluster", "alpha", "--stuck-after", "0").exits(1)
	s.equal(slices.Compact(recorder.writes()), []string{"POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews"})
}
