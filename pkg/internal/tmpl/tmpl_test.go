package tmpl

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/keelson/keelson/pkg/internal/textfile"
)

func run(t *testing.T, text string) (string, error) {
	t.Helper()
	t.Setenv("TMPL_SET", "here")
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "note"), []byte("{{ .a.b | upper }}\r\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	data := map[string]any{"a": map[string]any{"b": "x", "none": nil}, "s": struct{ Name string }{"n"}}
	return New(false).Render(t.Context(), Source{Name: "t.gotmpl", Dir: dir, Text: text}, data)
}

func TestFunctions(t *testing.T) {
	for text, want := range map[string]string{
		`{{ get "a.b" . }} {{ get "s.Name" . }}`:                           "x n",
		`{{ get "a.c.d" "else" . }} {{ get "a.none.d" 1 . }}`:              "else 1",
		`{{ getOrNil "z" . | default "nil" }} {{ sprigGet .a "b" }}`:       "nil x",
		`{{ dict "k" (list "no" "007" 1) | toYaml }}`:                      "k:\n  - \"no\"\n  - \"007\"\n  - 1\n",
		`{{ fromYaml "k: {l: 1}" | setValueAtPath "k.m" 2 | toJson }}`:     `{"k":{"l":1,"m":2}}`,
		`{{ fromYaml "" | toJson }}`:                                       "{}",
		`{{ required "m" false }} {{ required "m" .a | len }}`:             "false 2",
		`{{ requiredEnv "TMPL_SET" }} {{ env "TMPL_UNSET" }}`:              "here ",
		`{{ tpl (readFile "note") . }}`:                                    "X\r\n",
		`{{ isFile "note" }} {{ isDir "note" }} {{ isFile "none" }}`:       "true false false",
		`{{ define "d" }}<{{ . }}>{{ end }}{{ include "d" "x" | upper }}`:  "<X>",
		`{{ "in" | exec "cat" (list) }} {{ exec "ls" (list) }}`:            "in note\n",
		`{{ envExec (dict "TMPL_NEW" 1) "printenv" (list "TMPL_NEW") -}} `: "1\n",
	} {
		if got, err := run(t, text); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestErrorsGiveTheLineAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		`{{ .a.c }}`:                     `map has no entry for key "c"; set the value`,
		`{{ get "a.c" . }}`:              `no value at "a.c"`,
		`{{ required "set it" "" }}`:     "set it",
		`{{ requiredEnv "TMPL_UNSET" }}`: "TMPL_UNSET is not set",
		`{{ readFile "none" }}`:          "no such file",
		`{{ setValueAtPath "z.y" 1 . }}`: `"z" is not a map`,
		`{{ exec "false" (list) }}`:      "run false: exit status 1",
		`{{ fetchSecretValue "ref+x" }}`: "cannot be fetched here",
		`{{ nothing }}`:                  `function "nothing" not defined`,
		`{{ if }}`:                       "missing value for if",
	} {
		if _, err := run(t, "\n"+text); err == nil || !strings.HasPrefix(err.Error(), "t.gotmpl:2") ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestHelpersAreFoundInTheTemplatesFolder(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"_a.tpl": `{{ define "a" }}{{ upper . }}{{ end }}`,
		"_b.tpl": "{{ define \"b\" }}\n{{ .none }}{{ end }}", "c.tpl": "{{ broken"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	render := func(text string) (string, error) {
		return New(false).Render(t.Context(), Source{Name: "t", Dir: dir, Text: text}, map[string]any{})
	}
	if got, err := render(`{{ include "a" "x" }}{{ template "a" "y" }}`); err != nil || got != "XY" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := render(`{{ template "b" . }}`); err == nil || !strings.Contains(err.Error(), "_b.tpl:2") {
		t.Errorf("got %v, want the helper's line", err)
	}
}

func TestEndlessRecursionIsOneShortError(t *testing.T) {
	_, err := run(t, `{{ define "d" }}{{ include "d" . }}{{ end }}{{ include "d" . }}`)
	if err == nil || err.Error() != "t.gotmpl: tpl or include calls itself without end" {
		t.Fatal(err)
	}
}

func TestLimits(t *testing.T) {
	large := filepath.Join(t.TempDir(), "large")
	if err := errors.Join(os.WriteFile(large, nil, 0o644), os.Truncate(large, textfile.MaxSize+1)); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		`{{ range 1000000000 }}{{ repeat 100000 "x" }}{{ end }}`:           "t.gotmpl:1: its output is larger than the limit of 32 MiB",
		`{{ repeat 20000000 "x" | trim }}{{ repeat 20000000 "x" | trim }}`: "t.gotmpl: its output is larger",
		`{{ readFile ` + strconv.Quote(large) + ` }}`:                      "large: larger than the limit of 32 MiB",
		`{{ print (repeat 300 "[") (repeat 300 "]") | fromYaml }}`:         "deeper than the limit of 200",
	} {
		if _, err := run(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
