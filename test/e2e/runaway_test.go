package e2e

import (
	"strings"
	"testing"
)

// runaways are templates that would never end, each with what its refusal says.
func runaways() map[string]string {
	return map[string]string{
		`{{ range until 100000 }}{{ range until 100000 }}` + strings.Repeat("x", 4000) + `{{ end }}{{ end }}`: "limit of 32 MiB",
		`{{ repeat 9000000000 "x" }}`:                                     "repeat would make a text larger than the limit of 32 MiB",
		`{{ $d := dict }}{{ $_ := set $d "a" $d }}{{ toYaml $d }}`:        "look for a map that holds itself",
		`{{ define "d" }}{{ template "d" . }}{{ end }}{{ template "d" }}`: "deeper than the limit of 1000 levels",
		`{{ tpl "\n\n{{ until 9000000000 }}" . }}`:                        "until would make more than the limit of 5000000 values",
	}
}

func TestAChartThatRunsAwayIsRefused(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"3", "4"} {
		t.Run("Helm "+version, func(t *testing.T) {
			s := newStory(t)
			s.app(configMap("settings", "a: one"))
			s.state("app, helmVersion: " + version)
			for text, said := range runaways() {
				s.write("charts/app/templates/runaway.yaml", "# one\n"+text)
				s.fails("template").has("app/templates/runaway.yaml:2: ", said)
			}

			s.write("charts/app/values.yaml", `again: "{{ tpl .Values.again . }}"`)
			s.write("charts/app/templates/_helpers.tpl", "# one\n# two\n"+`{{ define "again" }}{{ tpl .Values.again . }}{{ end }}`)
			s.write("charts/app/templates/runaway.yaml", `{{ include "again" . }}`)
			requests := s.alpha().record()
			for _, command := range []string{"validate", "lint", "apply"} {
				s.fails(command).has("app/templates/runaway.yaml: in app/templates/_helpers.tpl:3: ", "limit of 1000 levels")
			}
			s.equal(requests.writes(), []string(nil))

			// The linter goes on where a render would stop.
			s.write("charts/app/templates/runaway.yaml", `{{ required "set it" .Values.none }}{{ fail "no" }}{{ until 9000000000 }}`)
			s.fails("lint").has("until would make more")
		})
	}
}

func TestAStateOrValuesTemplateThatRunsAwayIsRefused(t *testing.T) {
	s := newStory(t)
	s.app(configMap("settings", "a: one"))
	s.state("app, values: [values.yaml.gotmpl]")
	for text, said := range runaways() {
		s.write("values.yaml.gotmpl", "# one\n"+text)
		s.fails("template").has("values.yaml.gotmpl:2: ", said)
	}
	s.write("state.yaml.gotmpl", "name: app\n{{ range 9000000000 }}{{ end }}")
	s.fails("list", "--file", "state.yaml.gotmpl").has("state.yaml.gotmpl:2: ", "limit of 2000000 steps")
}
