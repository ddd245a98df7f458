package meter

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
)

func small() Limits {
	return Limits{Steps: 1000, Depth: 20, Bytes: 1 << 20, Values: 10_000, Time: time.Hour, Memory: 1 << 40}
}

// way is how a template gets its probes.
type way string

const (
	notAtAll way = "not at all"
	asTree   way = "as a tree"
	asText   way = "as text"
)

func render(ctx context.Context, how way, text string) (string, error) {
	return Run(ctx, small(), "f", func(m *Meter) (string, error) {
		t, funcs, texts := template.New("f").Option("missingkey=zero"), sprig.TxtFuncMap(), &Texts{Source: "probe"}
		funcs["probe"] = func() *Probe { return m.Probe(texts) }
		include := func(name string, data any) (string, error) {
			var out strings.Builder
			err := t.ExecuteTemplate(&out, name, data)
			return out.String(), err
		}
		funcs["include"] = include
		if how == asText {
			text = texts.Instrument("f", text)
		}
		if _, err := t.Funcs(funcs).Parse(text); err != nil {
			return "", err
		}
		if how == asTree {
			m.Instrument(t, funcs, func(name string) string { return name })
		}
		return include("f", map[string]any{"a": "x", "m": map[string]any{"k": 1}, "l": []any{1, "two"}, "null": nil})
	})
}

func TestAMeteredTemplateRendersTheSame(t *testing.T) {
	for _, text := range []string{
		"", " \n", "plain {", "{ {{- .a }} { {{- /* c */ -}} { {{- if .a -}} { {{- end }}",
		"a\n  {{- range .l }}\n  {{- . -}}\n b {{ else }}none{{ end -}}\n c",
		`{{ .none }} {{ .null }} {{ .none | quote }} {{ quote .null .none }} {{ print nil }}`,
		`{{ -3 }} {{ 1.0 }} {{ 'a' }} {{ repeat 2.0 "x" }}`,
		"{{ `raw\n{{` | printf \"%s\\n\" | quote | b64enc }}",
		`{{ $x := 1 }}{{ range $i, $v := until 5 }}{{ if eq $i 1 }}{{ continue }}{{ else if eq $v 3 }}{{ break }}{{ end }}` +
			`{{ $x = print $x $v }}{{ end }}{{ $x }}`,
		`{{ with .none }}a{{ else with .m | toJson }}{{ . }}{{ else }}c{{ end }}`,
		`{{ define "d" }}<{{ . }}>{{ end }}{{ template "d" }}{{ template "d" .a | quote }}{{ block "b" .m }}{{ .k }}{{ end }}`,
		`{{ define "empty" }} {{ end }}{{ template "empty" }}|{{ include "empty" . }}`,
		`{{ print (merge dict .m).k (deepCopy .).m.k list }} {{ (merge (dict "b" 2) .m).b }}`,
		// Each argument is worked out once, and in its turn.
		`{{ define "up" }}{{ $_ := set .m "k" (add1 .m.k) }}{{ .m.k }}{{ end }}{{ include "up" . | print .m.k (include "up" .) .m.k }}`,
		`{{ and false (repeat 9000000000 "x") }} {{ or .a (until 9000000000) }}`,
		// A map may hold itself as long as nothing follows it all the way down.
		`{{ $_ := set . "root" . }}{{ (merge (dict "a" "y") .).root.root.a }}`,
		`{{ untilStep 0 9000000000 3000000000 }} {{ seq 3 }} {{ seq 3 -1 1 }}`,
		`{{ regexReplaceAll "^" (repeat 5000 "x") (repeat 5000 "y") | len }}`,
		`{{ define "big" }}{{ repeat 600000 "x" }}{{ end }}{{ range 5 }}{{ include "big" . | len }}{{ end }}`,
	} {
		want, err := render(t.Context(), notAtAll, text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		for _, how := range []way{asTree, asText} {
			if got, err := render(t.Context(), how, text); err != nil || got != want {
				t.Errorf("%s, %s: got %q, %v; want %q", text, how, got, err, want)
			}
		}
	}
}

func TestAMeteredTemplateFailsWhereItDid(t *testing.T) {
	for _, text := range []string{
		`{{ repeat (add 1 2) "x" }}`, `{{ repeat }}`, `{{ merge .none (dict) }}`, `{{ .a.b.c | quote }}`, `{{ template "none" . }}`,
		`{{ range .a }}{{ end }}`, `{{ if }}`, `{{ quote (fail "no") }}`, `{{ repeat -1 "x" }}`,
	} {
		_, want := render(t.Context(), notAtAll, text)
		if _, err := render(t.Context(), asTree, text); want == nil || err == nil || err.Error() != want.Error() {
			t.Errorf("%s: got %v, want %v", text, err, want)
		}
		if _, err := render(t.Context(), asText, text); err == nil || errors.Is(err, ErrExceeded) {
			t.Errorf("%s, as text: got %v", text, err)
		}
	}
}

func TestLimits(t *testing.T) {
	const (
		steps, depth    = "limit of 1000 steps", "deeper than the limit of 20 levels"
		output          = "its output is larger than the limit of 1 MiB"
		large, many     = " would make a text larger than the limit of 1 MiB", " would make more than the limit of 10000 values"
		itself          = "look for a map that holds itself"
		loop, wide, dag = `{{ $d := dict }}{{ $_ := set $d "a" $d }}`, `{{ $s := repeat 2000 "x" }}`, `{{ $l := list 1 }}{{ range 15 }}`
	)
	plain := strings.Repeat("x", 10_000)
	for text, want := range map[string]string{
		`{{ range 9000000000 }}{{ end }}`:                                                          steps,
		`{{ range 100 }}{{ range until 100 }}{{ continue }}{{ end }}{{ end }}`:                     steps,
		`{{ define "d" }}{{ template "d" }}{{ end }}{{ template "d" }}`:                            depth,
		`{{ define "d" }}{{ include "d" . }}{{ end }}{{ include "d" . }}`:                          depth,
		`{{ define "d" }}{{ range . }}{{ template "d" . }}{{ end }}{{ end }}{{ template "d" 15 }}`: steps,
		`{{ range 200 }}{{ if true }}` + plain + `{{ end }}{{ end }}`:                              output,
		`{{ define "d" }}` + plain + `{{ end }}{{ range 200 }}{{ template "d" }}{{ end }}`:         output,
		wide + `{{ range 900 }}{{ upper $s }}{{ end }}`:                                            output,
		`{{ repeat 9000000000 "x" }}`:                                                              "repeat" + large,
		`{{ "x" | repeat 1e18 | len }}`:                                                            "repeat" + large,
		`{{ "x" | nindent 9000000000 }}`:                                                           "nindent" + large,
		`{{ randAlphaNum 9000000000 }}`:                                                            "randAlphaNum" + large,
		wide + `{{ replace "x" $s $s }}`:                                                           "replace" + large,
		wide + `{{ regexReplaceAll "." $s $s }}`:                                                   "regexReplaceAll" + large,
		wide + `{{ wrapWith 1 $s $s }}`:                                                            "wrapWith" + large,
		wide + `{{ until 2000 | join $s }}`:                                                        "join" + large,
		wide + `{{ range 99 }}{{ $s = printf "%s%s" $s $s }}{{ end }}`:                             "printf" + large,
		wide + `{{ range 99 }}{{ $s = b64enc $s }}{{ end }}`:                                       "b64enc" + large,
		`{{ if until -9000000000 }}{{ end }}`:                                                      "until" + many,
		`{{ untilStep 0 9000000000 2 }}`:                                                           "untilStep" + many,
		`{{ seq 9000000000 }}`:                                                                     "seq" + many,
		`{{ repeat 20000 "x" | splitList "" }}`:                                                    "splitList" + many,
		dag + `{{ $l = concat $l $l }}{{ end }}`:                                                   "concat" + many,
		dag + `{{ $l = list $l $l }}{{ end }}{{ toJson $l }}`:                                      "toJson" + many,
		loop + `{{ $d }}`:                              itself,
		loop + `{{ list $d | quote }}`:                 itself,
		loop + `{{ $_ := deepCopy $d }}`:               itself,
		loop + `{{ $_ := mergeOverwrite dict $d $d }}`: itself,
	} {
		for _, how := range []way{asTree, asText} {
			_, err := render(t.Context(), how, "{{ .a }}\n"+text)
			if !errors.Is(err, ErrExceeded) || !strings.HasPrefix(err.Error(), "f:2: ") || !strings.Contains(err.Error(), want) {
				t.Errorf("%.100s, %s: got %v, want %s", text, how, err, want)
			}
		}
	}
}

func TestTheWatchdog(t *testing.T) {
	interrupted := errors.New("interrupted")
	for name, test := range map[string]struct {
		waits, interrupt bool
		want             error
	}{
		"a slow function is left behind": {want: ErrExceeded},
		"a wait is not counted":          {waits: true},
		"a signal ends the render":       {interrupt: true, want: interrupted},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			if test.interrupt {
				cancel(interrupted)
			}
			limits := small()
			limits.Time = time.Second
			_, err := Run(ctx, limits, "f", func(m *Meter) (string, error) {
				if test.waits {
					defer m.Wait()()
				}
				time.Sleep(time.Minute)
				return "", nil
			})
			if !errors.Is(err, test.want) {
				t.Errorf("%s: got %v", name, err)
			}
			time.Sleep(time.Minute)
		})
	}
}

func TestMemoryThatNoProbeCountsIsLimited(t *testing.T) {
	limits := small()
	limits.Memory = 8 << 20
	_, err := Run(t.Context(), limits, "f", func(m *Meter) (kept [][]byte, _ error) {
		p := m.Probe(nil).Enter("f", 7)
		for range 200 {
			kept = append(kept, make([]byte, 1<<20))
			time.Sleep(tick / 4)
			p.At(7)
		}
		return kept, nil
	})
	if err == nil || !strings.HasPrefix(err.Error(), "f:7: the render took more memory than the limit of 8 MiB") {
		t.Fatal(err)
	}
}
