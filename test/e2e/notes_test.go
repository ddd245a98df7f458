package e2e

import (
	"strings"
	"testing"
)

const notedObject = "{apiVersion: v1, kind: ConfigMap, metadata: {name: noted}}"

func (r *result) chartNotes() string {
	r.s.t.Helper()
	var document struct{ Targets []struct{ ChartNotes string } }
	r.decode(&document)
	return document.Targets[0].ChartNotes
}

func TestNotesArePrintedAfterAFirstInstall(t *testing.T) {
	s := newStory(t)
	s.app(notedObject)
	s.write("charts/app/templates/NOTES.txt", "Visit {{ .Release.Name }}.{{ .Release.Namespace }}\n\n  and enjoy it.\n")
	s.write("charts/app/charts/inner/Chart.yaml", "{apiVersion: v2, name: inner, version: 1.0.0}\n")
	s.write("charts/app/charts/inner/templates/NOTES.txt", "From within\n")
	s.ok("diff").lacks("Visit")
	s.ok("apply").has("Notes of $NS/app on alpha:\n  Visit app.$NS\n\n    and enjoy it.\n").lacks("From within")
	s.ok("sync").lacks("Visit")
	s.ok("destroy", "--yes", "--deleteWait").lacks("Visit")

	s.ok("apply", "--hide-notes").lacks("Visit")
	s.ok("destroy", "--yes")
	notes := s.ok("sync", "--output", "json").chartNotes()
	s.equal(strings.TrimSpace("NOTES:\n"+notes), strings.TrimSpace(s.helm("helm3", "get", "notes", "app").stdout))
}

func TestNotesAreNotPrintedAfterAFailure(t *testing.T) {
	s := newStory(t)
	s.chart("app", notedObject)
	s.state(`app, hooks: [{events: [presync], command: "false"}]`)
	s.write("charts/app/templates/NOTES.txt", "All is well.\n")
	s.fails("apply").lacks("All is well")
}

func TestNotesHideWhatMayBeSecret(t *testing.T) {
	s := newStory(t)
	s.chart("keys", "{apiVersion: v1, kind: Secret, metadata: {name: keys}, stringData: {token: tangerine-walrus}}")
	s.state("keys")
	s.ok("apply")

	s.chart("app", "{apiVersion: v1, kind: Secret, metadata: {name: own}, stringData: {plain: {{ .Values.plain }}}}")
	s.write("charts/app/templates/NOTES.txt", `
Welcome to {{ .Release.Name }}.
Given: {{ .Values.password | default "none" }} end
Derived: {{ .Values.password | default "none" | sha1sum }} end
Generated: {{ randAlphaNum 12 }} end
Salted: {{ randBytes 9 | sha1sum }} end
Found: {{ (lookup "v1" "Secret" .Release.Namespace "keys").data.token | b64dec | upper }} end
Stored: {{ .Values.plain }} end
`)
	const rest = "Generated: (hidden) end\nSalted: (hidden) end\nFound: (hidden) end\nStored: (hidden) end\n"
	s.encrypt("password.yaml", "password: zanzibar-quokka\n")
	s.state("app, values: [{plain: marzipan-heron}], secrets: [password.yaml]")
	s.equal(s.ok("apply", "--output", "json", "--show-secrets").chartNotes(),
		"Welcome to app.\nGiven: (hidden) end\nDerived: (hidden) end\n"+rest)
	s.ok("destroy", "--yes")
	s.ok("apply").has("Given: (hidden) end").lacks("zanzibar", "TANGERINE", "marzipan")
	s.ok("destroy", "--yes")
	s.ok("apply", "--show-secrets").has("Given: zanzibar-quokka end", "TANGERINE-WALRUS")
	s.ok("destroy", "--yes")

	s.state("app, values: [{plain: marzipan-heron}]")
	s.write("charts/app/templates/NOTES.txt", "Generated: {{ randNumeric 8 }} end\n")
	s.equal(s.ok("apply", "--output", "json").chartNotes(), "Generated: (hidden) end\n")
	s.ok("destroy", "--yes")

	s.state("app, values: [{plain: marzipan-heron}], secrets: [password.yaml]")
	s.write("charts/app/templates/NOTES.txt",
		`{{ if ne (.Values.password | adler32sum) ("zanzibar-quokka" | adler32sum) }}{{ fail "no" }}{{ end }}Right`)
	s.equal(s.ok("apply", "--output", "json").chartNotes(), "(hidden)")
}

func TestNotesStayText(t *testing.T) {
	s := newStory(t)
	s.app(notedObject)
	s.write("charts/app/templates/NOTES.txt", "red \x1b[31m \u009b2J {{ \"mw==\" | b64dec }} \a back\rover\r\n::error::forged\r\n")
	unsafe := []string{"\x1b", "\x9b", "\a", "\r", "\n  ::error"}
	s.ok("apply").has(`red \u001b[31m`, "over\n").lacks(unsafe...)
	s.ok("destroy", "--yes")
	if notes := s.ok("apply", "--output", "json").lacks(unsafe...).chartNotes(); !strings.Contains(notes, "\u009b2J") {
		t.Fatalf("the JSON has changed the notes: %q", notes)
	}
}
