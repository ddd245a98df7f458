package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// stepWith returns an upgrade in which n ConfigMaps change.
func stepWith(cluster, name string, change plan.Change, n int) *plan.Step {
	step := &plan.Step{Target: &model.Target{ID: model.ID{Cluster: cluster, Namespace: "shop", Name: name}}, Action: plan.Upgrade}
	for i := range n {
		object := plan.Object{Ref: model.Ref{Kind: "ConfigMap", Namespace: "shop", Name: fmt.Sprint(name, "-", i)}, Change: change}
		if change != plan.Delete {
			object.Hunks = []model.Hunk{{Lines: []model.Line{{Op: '+', Text: "text: " + strings.Repeat("x", 200)}}}}
		}
		step.Objects = append(step.Objects, object)
	}
	return step
}

func TestLongMarkdownKeepsItsSummaryAndFillsAComment(t *testing.T) {
	var fleet, refused []*plan.Step
	for i := range 2000 {
		fleet = append(fleet, stepWith(fmt.Sprint("c", i%50), fmt.Sprint("app", i/50), plan.Update, 20))
		step := stepWith("alpha", fmt.Sprint("app", i), plan.Update, 1)
		step.Refusals = []plan.Refusal{{Reason: "it was edited", Remedy: "keep the edit"}}
		refused = append(refused, step)
	}
	for name, test := range map[string]struct {
		steps []*plan.Step
		want  []string
	}{
		"3,000 objects": {
			[]*plan.Step{stepWith("alpha", "big", plan.Create, 3000), stepWith("alpha", "small", plan.Update, 1)},
			[]string{"| 3000 to create |", "+ ConfigMap shop/big-1000\n", " more objects\n", "~ ConfigMap shop/small-0\n+       text: xxx"},
		},
		"2,000 targets":  {fleet, []string{"c11, 38 more | shop/app39 | upgrade |", "~ ConfigMap shop/app0-19"}},
		"2,000 refusals": {refused, []string{"| alpha | shop/app0 | upgrade |"}},
	} {
		last := stepWith("omega", "last", plan.Delete, 1)
		last.Refusals = []plan.Refusal{{Reason: "it holds data", Remedy: "keep it"}}
		var out strings.Builder
		Markdown{Mask: func(text string) string { return text }}.Print(&out, (&plan.Plan{Steps: append(test.steps, last)}).Unapplied())
		got := out.String()
		if len(got) < 55_000 || len(got) > 65_536 {
			t.Errorf("%s: %d bytes", name, len(got))
		}
		head, _, _ := strings.Cut(got, "| Cluster |")
		for _, want := range []string{"**Plan: ", "- **Refused** ", "- **Deletes** shop/last on omega: ConfigMap last-0"} {
			if !strings.Contains(head, want) {
				t.Errorf("%s: no %q before the table", name, want)
			}
		}
		for _, want := range test.want {
			if !strings.Contains(got, want) {
				t.Errorf("%s: no %q", name, want)
			}
		}
		if strings.Count(got, "```")%2 != 0 || strings.Count(got, "<details>") != strings.Count(got, "</details>") {
			t.Errorf("%s: a section is left open", name)
		}
	}
}

func TestAStandingNamesOneState(t *testing.T) {
	for status, want := range map[string]string{
		"deployed":        "1.0.0 pending, Progressing",
		"pending-install": "1.0.0 revision unfinished, Progressing",
		"uninstalling":    "1.0.0 revision unfinished, Progressing",
		"failed":          "1.0.0 revision failed, Progressing",
	} {
		step := plan.Step{Action: plan.Upgrade, From: "1.0.0", Revision: 1, RevisionStatus: status}
		sameText(t, status, standing(&plan.Outcome{Step: step, Health: model.Health{Status: "Progressing"}}, time.Time{})[0].text, want)
	}
}
