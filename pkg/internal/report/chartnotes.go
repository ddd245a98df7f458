package report

import (
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/plan"
)

// chartNotes prints the charts' notes. Those that are the same on several clusters are printed once.
func (p *printer) chartNotes(run plan.Run) {
	noted := slices.DeleteFunc(slices.Clone(run.Outcomes), func(o *plan.Outcome) bool { return o.ChartNotes == "" })
	for _, same := range groupBy(noted, func(o *plan.Outcome) string { return o.Target.ID.Release() + "\n" + o.ChartNotes }) {
		p.line(plain, "")
		p.line(strong, "Notes of %s on %s:", same[0].Target.ID.Release(), strings.Join(clustersOf(same), ", "))
		for line := range strings.SplitSeq(strings.Trim(strings.ReplaceAll(same[0].ChartNotes, "\r\n", "\n"), "\n"), "\n") {
			p.verbatim(plain, "  "+line)
		}
	}
}
