package e2e

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

const tunableDeployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: {{ .Values.replicaCount }}
  revisionHistoryLimit: 4
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      {{- with .Values.tolerations }}
      tolerations: {{ toJson . }}
      {{- end }}
      containers:
        - name: main
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default "1.0" }}"
          args: {{ concat (list "--serve") .Values.extraArgs | toJson }}
          env: {{ concat (list (dict "name" "MODE" "value" "web")) .Values.extraEnv | toJson }}
          resources: {{ toJson .Values.resources }}
          {{- if .Values.livenessProbe.enabled }}
          livenessProbe: {tcpSocket: {port: 80}, successThreshold: {{ .Values.livenessProbe.successThreshold }} }
          {{- end }}
        - name: proxy
          image: "{{ .Values.proxy.image.registry }}/{{ .Values.proxy.image.repository }}:{{ .Values.proxy.image.tag }}"
          {{- if .Values.proxy.customReadinessProbe }}
          readinessProbe: {{ toJson .Values.proxy.customReadinessProbe }}
          {{- else }}
          readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 7, timeoutSeconds: {{ add1 .Values.proxy.readinessProbe.timeoutSeconds }} }
          {{- end }}
          resources: {{ toJson .Values.proxy.resources }}`

// tunable installs a chart with the usual keys.
func (s *story) tunable() {
	s.chart("app", tunableDeployment,
		configMap("settings", `ini: "[log]\nlevel = {{ .Values.log.level }}\nfile = {{ .Values.log.file }}\n", `+
			`copy: "{{ .Values.log.file }}"`),
		"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: free}\ndata: {{ toJson .Values.config }}",
		"{{ if .Values.banner.enabled }}\n"+configMap("banner", "a: b")+"\n{{ end }}")
	s.write("charts/app/values.yaml", `
replicaCount: 1
image: {repository: web, tag: ""}
podAnnotations: {}
tolerations: [{key: a, operator: Exists}]
extraArgs: []
extraEnv: []
resources: {}
proxy:
  image: {registry: example.org, repository: proxy, tag: "1"}
  resources: {limits: {memory: 64Mi}}
  readinessProbe: {timeoutSeconds: 5}
  customReadinessProbe: {}
config: {}
livenessProbe: {enabled: true, successThreshold: 1}
log: {level: info, file: out}
banner: {enabled: true}
`)
	s.write("app.yaml", `
replicaCount: 1
resources:
  limits: {memory: 64Mi}
extraEnv:
  - {name: REGION, value: eu}
`)
	s.state("app, values: [app.yaml]")
	s.ok("apply")
}

type driftJSON struct {
	Path          string
	Before, After any
	Values        *struct {
		Found, Remove bool
		Key, File     string
		Value         any
		Line          int
	}
}

func (r *result) drift() (all []driftJSON) {
	var document struct {
		Targets []struct{ Objects []struct{ Drift []driftJSON } }
	}
	r.decode(&document)
	for _, object := range document.Targets[0].Objects {
		all = append(all, object.Drift...)
	}
	return all
}

func TestAHandEditComesWithTheValueThatKeepsIt(t *testing.T) {
	pod := func(fields string) string { return "spec: {template: {spec: {" + fields + "}}}" }
	container := func(name, fields string) string { return pod("containers: [{name: " + name + ", " + fields + "}]") }
	for _, c := range []struct{ name, object, patch, advice string }{
		{"number", "Deployment/web", "spec: {replicas: 3}", "set replicaCount: 3 in app.yaml:1"},
		{"fallback", "Deployment/web", container("main", "image: 'web:1.10'"), `set image.tag: "1.10" in app.yaml`},
		{"part", "Deployment/web", container("main", "image: 'mirror/web:1.0'"), `set image.repository: "mirror/web" in app.yaml`},
		{"ours", "Deployment/web", container("main", "resources: {limits: {memory: 1Gi}}"),
			`set resources.limits.memory: "1Gi" in app.yaml:3`},
		{"twin", "Deployment/web", container("proxy", "resources: {limits: {memory: 1Gi}}"),
			`set proxy.resources.limits.memory: "1Gi" in app.yaml`},
		{"added", "Deployment/web", container("main", "resources: {limits: {cpu: 2}}"), `set resources.limits.cpu: "2" in app.yaml`},
		{"annotation", "Deployment/web", "spec: {template: {metadata: {annotations: {team: a}}}}",
			`set podAnnotations.team: "a" in app.yaml`},
		{"item", "Deployment/web", container("main", "env: [{name: REGION, value: us}]"), `set extraEnv[0].value: "us" in app.yaml:5`},
		{"new item", "Deployment/web", container("main", "env: [{name: A, value: b}]"),
			`set extraEnv[1]: {"name":"A","value":"b"} in app.yaml:4`},
		{"lost item", "Deployment/web", container("main", "env: [{name: REGION, $patch: delete}]"), "remove extraEnv[0] from app.yaml:5"},
		{"argument", "Deployment/web", container("main", "args: [--serve, --debug]"), `set extraArgs: ["--debug"] in app.yaml`},
		{"their list", "Deployment/web", pod("tolerations: [{key: b, operator: Exists}]"),
			`set tolerations: [{"key":"b","operator":"Exists"}] in`},
		{"removed", "Deployment/web", container("main", "livenessProbe: null"), "set livenessProbe.enabled: false in app.yaml"},
		{"line", "ConfigMap/settings", `data: {ini: "[log]\nlevel = debug\nfile = out\n"}`, `set log.level: "debug" in app.yaml`},
		{"entry", "ConfigMap/free", "data: {body-size: 8m}", `set config.body-size: "8m" in app.yaml`},
		{"image", "Deployment/web", container("proxy", "image: 'mirror.example.org/proxy:2'"),
			`set proxy.image: {"registry":"mirror.example.org","tag":"2"} in app.yaml`},
		{"sum", "Deployment/web", container("proxy", "readinessProbe: {timeoutSeconds: 30}"),
			"set proxy.readinessProbe.timeoutSeconds: 29 in"},
		{"preset", "Deployment/web", container("proxy", "readinessProbe: {periodSeconds: 9}"),
			`set proxy.customReadinessProbe: {"periodSeconds":9,"tcpSocket":{"port":80},"timeoutSeconds":6} in app.yaml`},
		{"deleted", "ConfigMap/banner", "", "set banner.enabled: false in app.yaml"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newStory(t)
			s.tunable()
			if c.patch == "" {
				s.alpha().delete(c.object)
			} else {
				s.alpha().strategicEdit(c.object, c.patch)
			}
			s.ok("diff").has("to have this in git, " + c.advice).lacks("also changes")

			// Whoever follows the advice has no drift left.
			s.takeAdvice(s.ok("diff", "--output", "json").drift()[0])
			s.ok("apply")
			s.clean()
		})
	}
}

// takeAdvice edits the values file as the advice says.
func (s *story) takeAdvice(d driftJSON) {
	var tree any
	s.check(yaml.Unmarshal([]byte(s.read(d.Values.File)), &tree))
	var edit func(node any, steps []string) any
	edit = func(node any, steps []string) any {
		if len(steps) == 0 {
			return d.Values.Value
		}
		if i, err := strconv.Atoi(steps[0]); err == nil {
			list := node.([]any)
			if d.Values.Remove {
				return append(list[:i], list[i+1:]...)
			} else if i == len(list) {
				list = append(list, nil)
			}
			list[i] = edit(list[i], steps[1:])
			return list
		}
		fields, _ := node.(map[string]any)
		if fields == nil {
			fields = map[string]any{}
		}
		fields[steps[0]] = edit(fields[steps[0]], steps[1:])
		return fields
	}
	text, err := yaml.Marshal(edit(tree, strings.FieldsFunc(d.Values.Key, func(c rune) bool { return strings.ContainsRune(".[]", c) })))
	s.check(err)
	s.write(d.Values.File, string(text))
}

func TestAdviceOnAHandEditSaysWhatItCannotDo(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.tunable()
	k.edit("Deployment/web", "spec: {revisionHistoryLimit: 9}")
	k.edit("ConfigMap/settings", "data: {copy: other}")
	texts := []string{
		"no value of the chart was found that does this",
		`set log.file: "other" in app.yaml, which also changes 1 other field`,
	}
	s.ok("diff", "--out", "plan.json").has(texts...)
	s.ok("show", filepath.Join(s.dir, "plan.json")).has(texts...)

	drift := s.ok("diff", "--output", "json").drift()
	s.equal([]any{drift[0].Before, drift[0].After, drift[0].Values.Found}, []any{"out", "other", true})
	s.equal([]any{drift[1].Before, drift[1].After, drift[1].Values.Found}, []any{4.0, 9.0, false})
}

func TestAdviceSaysWhenEditingOneLineWouldBeWrong(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.chart("app", secret("login", "password: {{ .Values.password }}, token: {{ .Values.token }}"),
		"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: free}\ndata: {{ toJson .Values.config }}",
		configMap("settings", "low: {{ .Values.low.size }}, high: {{ .Values.high.size }}, mid: {{ .Values.mid.size }}, "+
			"place: {{ .Values.place }}, plain: {{ .Values.plain }}"))
	s.write("password.txt", "first-password")
	s.setenv("TOKEN", "first-token")
	s.write("base.yaml", "config: {twice: base, once: base}\n")
	s.write("app.yaml.gotmpl", `
low: &small
  size: small
high: *small
mid:
  <<: *small
place: {{ .Cluster.Name }}
plain: one
config: {twice: over}
password: ref+file://password.txt
`)
	s.state("app, values: [base.yaml, app.yaml.gotmpl], env: [{name: token, value: TOKEN}]")
	s.ok("apply")
	k.edit("ConfigMap/settings", "data: {high: large, mid: medium, place: elsewhere, plain: two}")
	k.edit("ConfigMap/free", "data: {twice: null}")
	k.edit("Secret/login", "stringData: {password: second-password, token: second-token}")
	advice := []string{
		`set high.size: "large" in app.yaml.gotmpl:2; other keys may share that line through a YAML anchor`,
		`set mid.size: "medium" in app.yaml.gotmpl:2; other keys may share`,
		`set place: "elsewhere" in app.yaml.gotmpl:6; a template computes that line`,
		`set plain: "two" in app.yaml.gotmpl:7` + "\n",
		"remove config.twice from app.yaml.gotmpl:8; also remove it from base.yaml:1",
		`set password: "(hidden)" in the store that app.yaml.gotmpl:9 refers to; leave the reference as it is`,
		`set token: "(hidden)" in a SOPS file under the release's secrets; also remove it from keelson.yaml:5`,
	}
	s.ok("diff", "--out", "plan.json").has(advice...).lacks("second-")
	s.ok("show", "plan.json").has(advice...)
}

func TestAdviceOnAnEditedSecretNamesItsKeyAndHidesItsValue(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.chart("app", secret("login", "password: {{ .Values.password }}, token: {{ .Values.token }}"),
		configMap("settings", `ini: "url = db://app:{{ .Values.password }}@db\nlevel = {{ .Values.level }}\n"`))
	s.write("charts/app/values.yaml", "{token: public-default, level: info}")
	s.encrypt("app.sops.yaml", "password: first-password\n")
	s.write("plain.yaml", "token: change-me\n")
	s.state("app, values: [plain.yaml], secrets: [app.sops.yaml]")
	s.ok("apply")
	k.edit("Secret/login", "stringData: {password: second-password, token: rotated-token}")
	k.edit("ConfigMap/settings", `data: {ini: "url = db://app:first-password@db\nlevel = debug\n"}`)

	leaks := []string{"first-password", "second-password", "rotated-token", "c2Vjb25k", "Zmlyc3Q"}
	s.ok("diff").lacks(leaks...).
		has(`set password: "(hidden)" in app.sops.yaml:1`, `set token: "(hidden)" in app.sops.yaml`,
			`set level: "debug" in plain.yaml`)
	s.ok("diff", "--output", "json").lacks(leaks...).has(`"after": "(hidden)"`)
	s.ok("diff", "--out", "plan.json")
	for _, leak := range leaks {
		s.equal(strings.Contains(s.read("plan.json"), leak), false)
	}
}
