package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
)

// These types are a contract, as those of a plan are.
type (
	outdatedDocument struct {
		Version int                 `json:"version"`
		Charts  []jsonOutdatedChart `json:"charts"`
		Files   []string            `json:"files"`
	}
	jsonOutdatedChart struct {
		Chart      string               `json:"chart"`
		Pinned     string               `json:"pinned"`
		Range      string               `json:"range"`
		Patch      string               `json:"patch"`
		Minor      string               `json:"minor"`
		Major      string               `json:"major"`
		Deprecated bool                 `json:"deprecated"`
		Skipped    string               `json:"skipped"`
		Error      string               `json:"error"`
		Targets    []jsonOutdatedTarget `json:"targets"`
	}
	jsonOutdatedTarget struct {
		Environment string `json:"environment"`
		jsonID
		Deployed string          `json:"deployed"`
		Status   string          `json:"status"`
		Update   jsonChartUpdate `json:"update,omitzero"`
	}
	jsonChartUpdate struct {
		To     string `json:"to"`
		At     string `json:"at"`
		Note   string `json:"note"`
		Failed bool   `json:"failed"`
	}
)

// OutdatedJSON prints the charts as one document.
func OutdatedJSON(out io.Writer, o model.Outdated, mask func(string) string) error {
	m := masker(mask)
	target := func(t model.OutdatedTarget) jsonOutdatedTarget {
		return jsonOutdatedTarget{
			Environment: t.Target.Environment, jsonID: m.id(t.Target.ID), Deployed: mask(t.Deployed.Version), Status: t.Deployed.Status,
			Update: jsonChartUpdate{To: mask(t.Update.To), At: mask(t.Update.At), Note: mask(t.Update.Note), Failed: t.Update.Failed},
		}
	}
	chart := func(c model.OutdatedChart) jsonOutdatedChart {
		return jsonOutdatedChart{
			Chart: mask(c.Chart), Pinned: mask(c.Pinned), Range: mask(c.Range),
			Patch: mask(c.Patch), Minor: mask(c.Minor), Major: mask(c.Major),
			Deprecated: c.Deprecated, Skipped: mask(c.Skipped), Error: mask(c.Error), Targets: convert(c.Targets, target),
		}
	}
	return Encode(out, outdatedDocument{Version: 1, Charts: convert(o.Charts, chart), Files: m.texts(o.Files)})
}

// Outdated prints a table of the charts, what was skipped, and what an update did. Errors are left to the caller.
func (t Text) Outdated(out io.Writer, o model.Outdated) {
	p := t.printer(out)
	if rows := outdatedRows(o); len(rows) > 0 {
		p.table(append([][]cell{cells(strong, "CHART", "PINNED", "PATCH", "MINOR", "MAJOR", "DEPLOYED")}, rows...))
		p.line(plain, "")
	}
	if rows := updatedRows(o); len(rows) > 0 {
		p.table(append([][]cell{cells(strong, "UPDATED", "FROM", "TO", "RELEASES", "AT")}, rows...))
		p.line(plain, "")
	}
	for _, line := range slices.Concat(updateNotes(o, false), skippedCharts(o)) {
		p.line(faint, "%s", line)
	}
	p.line(strong, "%s", outdatedTotals(o))
}

// Outdated prints the description of a pull request: what has changed, what has not and why, and then every chart.
func (m Markdown) Outdated(out io.Writer, o model.Outdated) {
	doc := m.document(m.inline(outdatedTotals(o)))
	table := func(rows [][]cell, header ...string) {
		doc.addAll("\n"+m.row(header)+strings.Repeat("|---", len(header))+"|\n", convert(rows, func(row []cell) string {
			return m.row(convert(row, func(c cell) string { return c.text }))
		}))
	}
	list := func(title string, lines []string) {
		doc.addAll("\n"+title+"\n\n", convert(lines, func(line string) string { return "- " + m.inline(line) + "\n" }))
	}
	var failures []string
	for _, c := range o.Charts {
		if c.Error != "" && !slices.Contains(failures, c.Error) {
			failures = append(failures, c.Error)
		}
	}
	table(updatedRows(o), "Updated", "From", "To", "Releases", "At")
	list("Could not be checked:", failures)
	list("Could not be updated:", updateNotes(o, true))
	list("Held back:", updateNotes(o, false))
	table(outdatedRows(o), "Chart", "Pinned", "Patch", "Minor", "Major", "Deployed")
	list("Not compared:", skippedCharts(o))
	doc.print(out)
}

func outdatedRows(o model.Outdated) (rows [][]cell) {
	for _, c := range o.Charts {
		if c.Skipped != "" {
			continue
		}
		name, pinned := cell{c.Chart, plain}, cmp.Or(c.Pinned, "?")
		if c.Deprecated {
			name = cell{c.Chart + " (deprecated)", alarm}
		}
		if c.Range != "" {
			pinned += " (" + c.Range + ")"
		}
		row := []cell{name, {pinned, plain}}
		for _, newer := range []cell{{c.Patch, added}, {c.Minor, changed}, {c.Major, removed}} {
			if c.Error != "" {
				newer = cell{"?", alarm}
			}
			row = append(row, cell{cmp.Or(newer.text, "-"), newer.tone})
		}
		rows = append(rows, append(row, cell{deployedByCluster(c.Targets), plain}))
	}
	return rows
}

// deployedByCluster names the clusters only where they differ.
func deployedByCluster(targets []model.OutdatedTarget) string {
	word := func(t model.OutdatedTarget) string {
		switch d := t.Deployed; d.Status {
		case model.UnknownDeployment:
			return "unknown"
		case model.NotDeployed:
			return "not deployed"
		case "deployed":
			return d.Version
		default:
			return d.Version + " (last revision " + d.Status + ")"
		}
	}
	groups := groupBy(targets, word)
	return strings.Join(convert(groups, func(group []model.OutdatedTarget) string {
		clusters := distinctNames(group, func(id model.ID) string { return id.Cluster })
		if len(groups) == 1 && len(clusters) > 3 {
			clusters = []string{"all " + model.Count(len(clusters), "cluster")}
		}
		return strings.TrimSuffix(word(group[0])+" on "+strings.Join(clusters, ", "), " on ")
	}), "; ")
}

func distinctNames(targets []model.OutdatedTarget, name func(model.ID) string) []string {
	groups := groupBy(targets, func(t model.OutdatedTarget) string { return name(t.Target.ID) })
	return convert(groups, func(group []model.OutdatedTarget) string { return name(group[0].Target.ID) })
}

func updatedRows(o model.Outdated) (rows [][]cell) {
	for _, c := range o.Charts {
		for _, group := range groupBy(c.Targets, func(t model.OutdatedTarget) string { return t.Update.To + " " + t.Update.At }) {
			if update := group[0].Update; update.To != "" {
				releases := strings.Join(distinctNames(group, model.ID.Release), ", ")
				rows = append(rows, cells(plain, c.Chart, c.Pinned, update.To, releases, update.At))
			}
		}
	}
	return rows
}

func updateNotes(o model.Outdated, failed bool) (lines []string) {
	for _, c := range o.Charts {
		for _, t := range c.Targets {
			if line := c.Chart + ": " + t.Update.Note; t.Update.Note != "" && t.Update.Failed == failed && !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

func skippedCharts(o model.Outdated) (lines []string) {
	for _, c := range o.Charts {
		if c.Skipped != "" {
			lines = append(lines, c.Chart+" is skipped, since "+c.Skipped)
		}
	}
	return lines
}

func outdatedTotals(o model.Outdated) string {
	counts := map[string]int{}
	for _, c := range o.Charts {
		switch {
		case slices.ContainsFunc(c.Targets, func(t model.OutdatedTarget) bool { return t.Update.To != "" }):
			counts["updated"]++
		case c.Error != "":
			counts["not checked"]++
		case c.Skipped != "":
			counts["skipped"]++
		case c.Behind():
			counts["outdated"]++
		default:
			counts["up to date"]++
		}
		if c.Deprecated {
			counts["deprecated"]++
		}
	}
	var parts []string
	for _, word := range []string{"updated", "outdated", "up to date", "not checked", "skipped", "deprecated"} {
		if counts[word] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[word], word))
		}
	}
	totals := strings.TrimSuffix(model.Count(len(o.Charts), "chart")+": "+strings.Join(parts, ", "), ": ") + "."
	switch {
	case len(o.Files) > 0:
		return totals + " Changed " + strings.Join(o.Files, ", ") + "."
	case o.Level != "":
		return totals + " No file was changed."
	default:
		return totals
	}
}
