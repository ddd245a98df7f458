package e2e

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// argoChart has what `argocd:` relies on in the upstream chart: configs.cm, with a default,
// written as strings.
func argoChart(t *testing.T, block string) *story {
	t.Helper()
	s := newStory(t)
	s.chart("argocd", `apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
{{- range $key, $value := .Values.configs.cm }}
  {{ $key }}: {{ toString $value | toJson }}
{{- end }}`)
	s.write("charts/argocd/values.yaml", "configs:\n  cm:\n    resource.exclusions: '[{kinds: [Lease]}]'\n")
	s.write("values.yaml", "configs:\n  cm:\n    url: https://argocd.example.org\n")
	s.write("checks/example.org/Widget/health.lua", widgetCheck)
	s.write("checks/_.example.net/_/health.lua", widgetCheck)
	s.state("argocd, values: [values.yaml], argocd: " + block)
	s.write("keelson.yaml", s.read("keelson.yaml")+"health: [./checks]\n")
	return s
}

func TestBundlesBecomeArgoCDsConfiguration(t *testing.T) {
	s := argoChart(t, "{exclusions: [karpenter], ignoreDifferences: [injected-certificates]}")
	k := s.alpha()
	s.ok("apply")
	k.is("ConfigMap/settings", "data url", "https://argocd.example.org")
	k.is("ConfigMap/settings", "data resource.customizations.health.example.org_Widget", s.read("checks/example.org/Widget/health.lua"))
	k.is("ConfigMap/settings", "data resource.exclusions", "- kinds:\n  - Lease\n- apiGroups:\n  - karpenter.sh\n  kinds:\n  - NodeClaim\n")
	s.ok("apply").has("1 unchanged")
	s.ok("explain", "argocd").has("resource.exclusions", "keelson.yaml:5")

	var exported struct {
		Metadata struct {
			Name, Namespace string
			Labels          map[string]string
		}
		Data map[string]string
	}
	s.check(yaml.Unmarshal([]byte(s.ok("health", "export").stdout), &exported))
	s.equal([]string{exported.Metadata.Name, exported.Metadata.Namespace, exported.Metadata.Labels["app.kubernetes.io/part-of"]},
		[]string{"argocd-cm", "$NS", "argocd"})
	s.equal(len(exported.Data), 7)
	for key, value := range exported.Data {
		if key != "resource.exclusions" { // only the chart knows its defaults
			k.is("ConfigMap/settings", "data "+key, value)
		}
	}
	s.ok("health", "export", "opa", "-n", "gitops").has("health.ConfigMap:", "namespace: gitops").lacks("Widget")

	places := map[string]string{"example.org/Widget": `example.org_Widget"]`, "_.example.net/_": `customizations"] '*.example.net/*':`}
	for folder, place := range places {
		s.replace("checks/"+folder+"/health.lua", "no word from", "still waiting for")
		var changed []string
		for line := range strings.Lines(s.ok("apply").has(place).stdout) {
			if strings.HasPrefix(line, "      +") || strings.HasPrefix(line, "      -") {
				changed = append(changed, strings.Join(strings.Fields(line), " "))
			}
		}
		s.equal(changed, []string{
			`- return {status = "Progressing", message = "no word from the operator"}`,
			`+ return {status = "Progressing", message = "still waiting for the operator"}`,
		})
	}
}

func TestArgoCDMistakes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ block, values, want string }{
		"server.config": {"{}", "server: {config: {url: x}}",
			"server.config (values.yaml:1) has no effect since version 6 of the chart; move its keys under configs.cm"},
		"two checks": {"{}", "configs: {cm: {resource.customizations.health.example.org_Widget: return nil}}",
			"(values.yaml:1):\n    return nil"},
		"nested":       {"{}", "configs: {cm: {timeout: {reconciliation: 3m}}}", "write a flat, dotted key"},
		"no argocd-cm": {"{}", "configs: {cm: {create: false}}", "configs.cm.create (values.yaml:1) is false"},
		"preset":       {"{exclusions: [karpentr]}", "{}", `did you mean "karpenter"`},
		"empty":        {"null", "{}", "write argocd: {}"},
	} {
		t.Run(name, func(t *testing.T) {
			s := argoChart(t, c.block)
			s.write("values.yaml", c.values)
			s.fails("validate").has("keelson.yaml:5", c.want)
		})
	}
}
