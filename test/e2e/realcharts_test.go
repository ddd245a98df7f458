package e2e

import (
	"strings"
	"testing"
)

// These stories are about what widely used charts do.

// keptPassword defines the template "password", which is random at each call until the Secret login exists.
const keptPassword = `{{- define "password" }}
{{- dig "data" "password" (randAlphaNum 16 | b64enc) (lookup "v1" "Secret" .Release.Namespace "login") | b64dec }}
{{- end }}
`

func withPodAnnotations(workload, annotations string) string {
	return strings.Replace(workload, "    metadata: {", "    metadata: {annotations: {"+annotations+"}, ", 1)
}

func TestTheChecksumOfAKeptPasswordRestartsNoPod(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(keptPassword+secret("login", `password: "{{ include "password" . }}"`),
		withPodAnnotations(deployment("web", 1, "image: web"), `checksum: "{{ include "password" . | sha256sum }}"`))
	s.ok("apply")
	s.clean().has("unstable", "Deployment web spec.template.metadata.annotations.checksum")
	s.ok("apply")
	s.equal(k.revisions("app"), "deployed")

	// The pods must hear of a password that has really changed.
	k.edit("Secret/login", "{stringData: {password: a-new-password}}")
	s.ok("apply")
	k.is("Deployment/web", "metadata generation", "2")
	s.clean().lacks("unstable")
}

func TestALookupThatReallyChangesAnAnnotationIsAnUpgrade(t *testing.T) {
	for name, annotation := range map[string]string{
		"of an object of the release": `{{ empty (lookup "v1" "Secret" "$NS" "login") }}`,
		"of another object":           `{{ print (include "password" .) (lookup "v1" "ConfigMap" "$NS" "outside").data | sha256sum }}`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			s.app(keptPassword+secret("login", `password: "{{ include "password" . }}"`),
				withPodAnnotations(deployment("web", 1, "image: web"), `seen: "`+annotation+`"`))
			s.ok("apply")
			s.alpha().create(configMap("outside", "a: one"))
			s.equal(s.ok("diff", "--output", "json").target("app").changes(), []string{"update Deployment/web"})
		})
	}
}

func TestAVolumeNameThatTheChartCopiesIsNoChange(t *testing.T) {
	s := newStory(t)
	s.app(`apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
  {{- with lookup "v1" "PersistentVolumeClaim" .Release.Namespace "data" }}
  volumeName: {{ .spec.volumeName }}
  {{- end }}`)
	s.ok("apply")
	s.clean().has("PersistentVolumeClaim data spec.volumeName")
}

func TestTheDiffOfADaemonSetShowsOnlyWhatTheChartChanges(t *testing.T) {
	s := newStory(t)
	daemonSet := strings.NewReplacer("Deployment", "DaemonSet", "  replicas: 1\n", "")
	s.app(daemonSet.Replace(deployment("agent", 1, `image: "agent:1"`)))
	s.ok("apply")
	s.app(daemonSet.Replace(deployment("agent", 1, `image: "agent:2"`)))
	s.ok("apply").has("agent:2").lacks("template.generation")
	s.alpha().is("DaemonSet/agent", "metadata annotations deprecated.daemonset.template.generation", "2")
	s.clean()
}

// A record has no subcharts, so a revision has no twin once its library has lost a template.
func TestARefusalNamesItsObjectThoughTheOldRevisionHasNoTwin(t *testing.T) {
	s := newStory(t)
	version := func(helper, label string) {
		s.app(keptPassword+secret("login", `password: "{{ include "password" . }}"`),
			configMap("target", `kind: Deployment, name: storefront, by: {{ include "`+helper+`" . }}`),
			strings.ReplaceAll(deployment("storefront", 1, "image: web"), "{app:", "{"+label+":"))
		s.write("charts/app/charts/common/Chart.yaml", "{apiVersion: v2, name: common, version: 1.0.0, type: library}")
		s.write("charts/app/charts/common/templates/_all.tpl", `{{ define "`+helper+`" }}common{{ end }}`)
	}
	version("former", "app")
	s.ok("apply")
	version("present", "component")
	s.ok("diff").has("only what is known to be public is shown of revision 1")
	s.equal(s.ok("diff", "--output", "json").target("app").Refusals[0].Object, "Deployment $NS/storefront")
}
