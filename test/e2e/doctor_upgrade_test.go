package e2e

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
)

func (s *story) doctorFor(version string) *diagnosis {
	s.t.Helper()
	return s.doctorOwn("--kube-version", version)
}

func objectIn(apiVersion, kind, name string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}", apiVersion, kind, name)
}

// unrunHook is stored with a release and never written, so the server need not serve its API.
func unrunHook(apiVersion, kind, name, event string) string {
	return objectIn(apiVersion, kind, name+", annotations: {helm.sh/hook: "+event+"}")
}

func onlyIf(condition, document string) string {
	return "{{- if " + condition + " }}\n" + document + "\n{{- end }}"
}

const from137 = `semverCompare ">=1.37-0" .Capabilities.KubeVersion.Version`

func TestDoctorFindsAPIsThatAChartStillRenders(t *testing.T) {
	s := newStory(t)
	s.app(configMap("settings", "a: b"), objectIn("v1", "Endpoints", "legacy"),
		unrunHook("policy/v1beta1", "PodSecurityPolicy", "probe", "test"),
		unrunHook("admissionregistration.k8s.io/v1beta1", "MutatingAdmissionPolicy", "first", "pre-delete"),
		unrunHook("networking.k8s.io/v1beta1", "ServiceCIDR", "one", "test"),
		unrunHook("networking.k8s.io/v1beta1", "ServiceCIDR", "two", "test"))
	s.ok("apply")
	s.doctorOwn().finds().lacks("kubeVersion")

	d := s.doctorFor("1.37").finds("api-removed release $NS/app", "api-removed release $NS/app",
		"api-deprecated release $NS/app", "api-deprecated release $NS/app")
	d.says("api-removed", "policy/v1beta1 PodSecurityPolicy is removed in 1.25, and the chart still renders it",
		"no API takes its place in 1.37; use Pod Security admission", "get a newer chart", "keelson.yaml:5")
	d.says("api-removed", "its replacement is networking.k8s.io/v1 ServiceCIDR\n",
		"ServiceCIDR one, a test hook, is rendered by app/templates/all.yaml", "ServiceCIDR two, a test hook, is stored in revision 1")
	d.says("api-deprecated", "v1 Endpoints is deprecated from 1.33, with no removal planned", "discovery.k8s.io/v1 EndpointSlice")
	d.says("api-deprecated", "MutatingAdmissionPolicy is due to be removed in 1.40, and is deprecated from 1.37",
		"admissionregistration.k8s.io/v1 MutatingAdmissionPolicy, which this cluster does not serve yet: it comes with 1.36")
	d.stdout = strings.Join(strings.Fields(d.stdout), " ")
	d.has(`"api": { "apiVersion": "networking.k8s.io/v1beta1", "kind": "ServiceCIDR", "deprecatedIn": "1.34", "removedIn": "1.37",`,
		`"replacement": { "apiVersion": "networking.k8s.io/v1", "kind": "ServiceCIDR", "since": "1.33", "served": true }`,
		`{ "object": "ServiceCIDR one", "template": "app/templates/all.yaml", "hook": "test", "revision": 1 }`, `"kubeVersion": "v1.37.0"`)

	s.doctorFor("1.36").says("api-deprecated", "ServiceCIDR is removed in 1.37, and is deprecated from 1.34")
	s.doctorFor("1.24").finds("api-deprecated release $NS/app").has("APIs that came after 1.24", "the cluster already runs")
	for _, format := range []string{"text", "markdown"} {
		s.fails("doctor", "-l", "name=app", "--kube-version", "v1.37.2", "--output", format).
			has("error api-removed (2)", "release $NS/app on alpha", "on 1 cluster, also for Kubernetes v1.37.2.")
	}

	// Only the hooks change, and apply still makes a revision without them.
	s.app(configMap("settings", "a: b"), objectIn("v1", "Endpoints", "legacy"))
	d = s.doctorFor("1.37").finds("api-removed-stored release $NS/app", "api-removed-stored release $NS/app",
		"api-deprecated release $NS/app", "api-deprecated release $NS/app")
	s.follow(d.says("api-removed-stored", "the state no longer renders it, so apply:"))
	s.doctorFor("1.37").finds("api-deprecated release $NS/app")
}

func TestDoctorRendersForTheOtherVersion(t *testing.T) {
	for _, helm := range []string{"3", "4"} {
		t.Run("Helm "+helm, func(t *testing.T) {
			s := newStory(t)
			// Each object has an API that is long gone, so that doctor names it if the chart renders it.
			marker := func(name, condition string) string {
				return onlyIf(condition, unrunHook("batch/v1beta1", "CronJob", name, "test"))
			}
			has := func(api string) string { return fmt.Sprintf(".Capabilities.APIVersions.Has %q", api) }
			s.chart("app", configMap("settings", "a: b"),
				marker("v{{ .Capabilities.KubeVersion.Minor }}-{{ .Capabilities.KubeVersion.Version }}", "true"),
				marker("helm-{{ substr 0 2 .Capabilities.HelmVersion.Version }}", "true"),
				marker("new-kind", has("admissionregistration.k8s.io/v1/MutatingAdmissionPolicy")),
				marker("new-group", has("storagemigration.k8s.io/v1")),
				marker("beta-that-is-off", has("scheduling.k8s.io/v1beta1")),
				marker("beta-that-was-on", has("flowcontrol.apiserver.k8s.io/v1beta3")),
				marker("stable-since-34", has("resource.k8s.io/v1")),
				marker("kind-of-a-need", has("$GROUP/v1/Widget")))
			s.chart("operator", crdIn("$GROUP", "v1", "Widget", ""))
			s.state("operator", "app, needs: [operator], helmVersion: "+helm)

			s.doctorFor("1.37.2-eks-abc").omits("beta-that").says("api-removed",
				"v37-v1.37.2-eks-abc,", "helm-v"+helm, "new-kind", "new-group", "stable-since-34", "kind-of-a-need")
			s.doctorFor("1.35").omits("beta-that", "new-kind", "new-group").says("api-removed", "v35-v1.35.0,", "stable-since-34")
			s.doctorFor("1.30").omits("beta-that-is-off", "stable-since-34").says("api-removed", "beta-that-was-on")

			s.chart("app", configMap("settings", "a: b"))
			s.write("charts/app/crds/old.yaml", objectIn("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", "olds.$GROUP"))
			s.doctorFor("1.35").says("api-removed", "CustomResourceDefinition olds.$GROUP is rendered by app/crds/old.yaml",
				"its replacement is apiextensions.k8s.io/v1 CustomResourceDefinition")
			s.replace("keelson.yaml", "needs: [operator]", "crds: skip")
			s.doctorFor("1.35").finds()
		})
	}
}

func TestDoctorReadsKubeVersionAsHelmDoes(t *testing.T) {
	s := newStory(t)
	s.app(configMap("settings", "a: b"))
	s.write("charts/app/charts/part/Chart.yaml", "{apiVersion: v2, name: part, version: 1.0.0, kubeVersion: <1.20.0}")
	s.write("charts/app/Chart.yaml", `{apiVersion: v2, name: app, version: 1.0.0, kubeVersion: ">=1.25.0 <1.37.0"}`)
	for _, helm := range []string{"3", "4"} {
		s.state("app, helmVersion: " + helm)
		s.helm("helm"+helm, "template", "charts/app", "--kube-version", "1.36.0")
		s.doctorFor("1.36").finds()
		s.startProgram(tool(t, "helm"+helm), "template", "charts/app", "--kube-version", "1.37.0").wait().exits(1)
		s.doctorFor("1.37").finds("upgrade-chart-excludes release $NS/app").omits("pre-release").
			says("upgrade-chart-excludes", `app 1.0.0 has kubeVersion ">=1.25.0 <1.37.0"`, "--kube-version v1.37.0")
		s.doctorFor("1.36.1-eks-abc").finds("upgrade-chart-excludes release $NS/app").
			says("upgrade-chart-excludes", "it allows v1.36.1, but")
	}

	// A chart that needs the upgrade cannot be applied now, and is no obstacle to it.
	s.replace("charts/app/Chart.yaml", ">=1.25.0 <1.37.0", ">=1.37.0")
	s.doctorFor("1.37").finds("plan-failed release $NS/app")
}

func TestDoctorNeverPassesWhatItCouldNotCheck(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(configMap("settings", "a: b"))
	s.ok("apply")
	s.doctorFor("1.37").finds()
	s.doctorFor("1.99").finds("upgrade-unchecked alpha").says("upgrade-unchecked", "1.99 is newer than this Keelson")
	for _, bad := range []string{"", "1", "135", "2.0", "1.x", "1.35.", "latest", "1.35.2 eks"} {
		s.run("doctor", "--kube-version", bad).exits(3).has("--kube-version", "such as 1.35")
	}

	s.app(configMap("settings", "a: b"), unrunHook("resource.k8s.io/v1alpha2", "ResourceClass", "gpu", "test"))
	s.doctorFor("1.37").finds("upgrade-unchecked release $NS/app").
		says("upgrade-unchecked", "whether Kubernetes 1.37 has resource.k8s.io/v1alpha2 ResourceClass", "ResourceClass gpu")

	s.app(configMap("settings", "a: b"), onlyIf(from137, `{{ fail "untested here" }}`))
	s.doctorFor("1.36").finds()
	s.doctorFor("1.37").finds("upgrade-render-failed release $NS/app").says("upgrade-render-failed", "untested here")

	// Without its values, the stored manifest is still examined.
	s.app(configMap("settings", "a: b"), unrunHook("batch/v1beta1", "CronJob", "old", "test"))
	s.ok("apply")
	s.state("app, values: [absent.yaml]")
	s.doctorFor("1.37").finds("input-invalid release $NS/app", "upgrade-unchecked release $NS/app", "api-removed-stored release $NS/app").
		says("api-removed-stored", "which doctor could not tell")

	s.state("app")
	k.edit("Secret/sh.helm.release.v1.app.v2", "data: {release: "+base64.StdEncoding.EncodeToString([]byte("garbage"))+"}")
	s.doctorFor("1.37").says("upgrade-unchecked", "its records cannot be read", "revision 2")

	s.replace("keelson.yaml", "alpha: {}", "alpha: {context: absent}")
	s.doctorFor("1.37").finds("cluster-context alpha").has("the cluster cannot be used")
}

func TestDoctorHidesSecretsInARenderForAnotherVersion(t *testing.T) {
	s := newStory(t)
	s.encrypt("secrets.yaml", "customer: name-of-the-customer")
	s.chart("named", configMap("settings", "a: b"),
		onlyIf(from137, objectIn("batch/v1beta1", "CronJob", "job-{{ .Values.customer | b64enc | lower }}")))
	s.chart("failing", configMap("other", "a: b"), onlyIf(from137, "{{ fail (b64enc .Values.customer) }}"))
	s.state("named, secrets: [secrets.yaml]", "failing, secrets: [secrets.yaml]")
	encoded := base64.StdEncoding.EncodeToString([]byte("name-of-the-customer"))
	for _, format := range []string{"text", "json", "markdown"} {
		s.fails("doctor", "-l", "namespace=$NS", "--kube-version", "1.37", "--output", format, "--debug").
			has("api-removed", "upgrade-render-failed", "CronJob").lacks(encoded[:12], strings.ToLower(encoded[:12]))
	}
}

// A CRD stands in for a built-in API that the server has and a later one lacks, so the story needs a cluster of its own.
func TestDoctorTellsWhenToApply(t *testing.T) {
	t.Parallel()
	s := newStoryOn(t, ownSandbox(t, "--clusters", "alpha"))
	k := s.alpha()
	const group, kind = "storagemigration.k8s.io", "StorageVersionMigration"
	k.create(strings.Replace(crdIn(group, "v1alpha1", kind, ""), "metadata: {",
		"metadata: {annotations: {api-approved.kubernetes.io: unapproved}, ", 1))
	serve := func(old, stable bool) {
		const schema = "schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}"
		k.edit("CustomResourceDefinition/storageversionmigrations."+group, fmt.Sprintf(
			"spec: {versions: [{name: v1alpha1, served: %t, storage: true, %[3]s}, {name: v1, served: %[2]t, storage: false, %[3]s}]}",
			old, stable, schema))
		s.chart("probe", configMap("probe", fmt.Sprintf(
			`served: '{{ .Capabilities.APIVersions.Has "%[1]s/v1alpha1/%[2]s" }} {{ .Capabilities.APIVersions.Has "%[1]s/v1/%[2]s" }}'`,
			group, kind)))
		s.eventually(func() bool {
			return strings.Contains(s.helm("helm3", "template", "charts/probe", "--validate").stdout, fmt.Sprint(old, " ", stable))
		}, "discovery to follow")
	}
	at := func(version, name string) string { return objectIn(group+"/"+version, kind, name) }
	serve(true, false)
	s.chart("fixed", at("v1alpha1", "fixed"))
	s.chart("branching", at(`{{ ternary "v1alpha1" "v1" (.Capabilities.APIVersions.Has "`+group+`/v1alpha1") }}`, "branching"))
	s.chart("looking", configMap("looking", `a: '{{ len (lookup "`+group+`/v1alpha1" "`+kind+`" .Release.Namespace "none") }}'`))
	s.chart("leaving", at("v1alpha1", "leaving"))
	s.state("fixed", "branching", "looking", "leaving")
	s.ok("apply")
	s.replace("keelson.yaml", "name: leaving", "name: leaving, installed: false")
	d := s.doctorFor("1.37").finds("api-removed release $NS/fixed", "api-replaced-on-upgrade release $NS/branching",
		"upgrade-render-failed release $NS/looking", "api-removed-stored release $NS/leaving")
	d.says("api-removed", group+"/v1 "+kind+", which this cluster does not serve yet: it comes with 1.37")
	d.says("upgrade-render-failed", "calls lookup for "+kind)
	s.follow(d.says("api-removed-stored", "apply before the upgrade"))
	s.doctorFor("1.35").says("api-removed", group+"/v1beta1 "+kind, "has to be turned on")

	// The newer chart cannot be applied while its API is not served.
	s.chart("fixed", at("v1", "fixed"))
	s.doctorFor("1.37").findsAbout("/fixed", "plan-failed release $NS/fixed", "api-replaced-on-upgrade release $NS/fixed")
	serve(true, true)
	d = s.doctorFor("1.37").findsAbout("/fixed", "api-removed-stored release $NS/fixed").omits("does not serve yet")
	s.follow(d.says("api-removed-stored", "apply before the upgrade", kind+" fixed is stored in revision 1"))
	s.doctorFor("1.37").findsAbout("/fixed")

	// Once the API is gone, what doctor said holds.
	late := s.doctorFor("1.37").says("api-replaced-on-upgrade", "$NS/branching", "Helm fails on it until then")
	serve(false, true)
	upgrade := func(release string) *result {
		return s.startProgram(tool(t, "helm3"), "upgrade", release, "charts/"+release, "--dry-run=server",
			"--kube-context", "alpha", "-n", s.ns).wait()
	}
	upgrade("fixed").exits(0)
	upgrade("looking").exits(1).has("error calling lookup")
	upgrade("branching").exits(1).has("no matches for kind")
	s.follow(late)
	upgrade("branching").exits(0)
}
