package report

import (
	"strings"
	"testing"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

func TestWithoutVersionLabels(t *testing.T) {
	const bump = "-    chart: a-1\n+    chart: a-2"
	const same = "the same"
	for _, test := range []struct {
		name, path, lines, want string
		change                  plan.Change
	}{
		{name: "a label", path: "metadata.labels", lines: "   labels:\n" + bump + "\n     team: a"},
		{name: "far below its key", path: "spec.template.metadata.labels", lines: "     app: a\n" + bump},
		{name: "beside another label", path: "metadata.labels", lines: bump + "\n+    team: a", want: "+    team: a"},
		{
			name: "after another change", path: "metadata.annotations", lines: "+    sum: b\n   labels:\n" + bump + "\n     team: a",
			want: "+    sum: b\n   labels:",
		},
		{
			name: "reaching into a template", path: "metadata.labels", want: same,
			lines: "+    team: a\n       labels:\n-        chart: a-1\n+        chart: a-2",
		},
		{name: "a new label", path: "metadata.labels", lines: "   labels:\n+    chart: a-2", want: same},
		{name: "a label that goes", path: "metadata.labels", lines: "   labels:\n-    chart: a-1", want: same},
		{name: "an annotation", path: "metadata.annotations", lines: bump, want: same},
		{name: "a selector", path: "spec.selector.matchLabels", lines: "   matchLabels:\n" + bump, want: same},
		{name: "embedded text", path: `data["pod.metadata"]`, lines: "   labels:\n" + bump, want: same},
		{name: "a replacement", path: "metadata.labels", lines: bump, want: same, change: plan.Replace},
	} {
		hunk := model.Hunk{Path: test.path, Lines: convert(strings.Split(test.lines, "\n"), readLine)}
		hunks, folded, _ := withoutVersionLabels(plan.Object{Change: test.change, Hunks: []model.Hunk{hunk}})
		var got []string
		for _, hunk := range hunks {
			got = append(got, convert(hunk.Lines, func(line model.Line) string { return string(line.Op) + line.Text })...)
		}
		sameText(t, test.name, strings.Join(got, "\n"), strings.Replace(test.want, same, test.lines, 1))
		if folded == (test.want == same) {
			t.Errorf("%s: folded is %v", test.name, folded)
		}
	}
}
