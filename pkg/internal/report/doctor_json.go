package report

import (
	"io"

	"github.com/keelson/keelson/pkg/internal/diagnosis"
)

// These types are a contract: fields may be added, and none may change or go.
type (
	doctorDocument struct {
		Version  int           `json:"version"`
		Findings []jsonFinding `json:"findings"`
		Unseen   []jsonUnseen  `json:"unseen"`
		Examined jsonExamined  `json:"examined"`
	}
	jsonFinding struct {
		ID       string             `json:"id"`
		Severity diagnosis.Severity `json:"severity"`
		Cluster  string             `json:"cluster"`
		Object   string             `json:"object"`
		Message  string             `json:"message"`
		Evidence []string           `json:"evidence"`
		Fix      string             `json:"fix"`
	}
	jsonUnseen struct {
		Cluster string `json:"cluster"`
		Subject string `json:"subject"`
		Reason  string `json:"reason"`
	}
	jsonExamined struct {
		Clusters     int `json:"clusters"`
		Releases     int `json:"releases"`
		Applications int `json:"applications"`
	}
	rulesDocument struct {
		Version int        `json:"version"`
		Rules   []jsonRule `json:"rules"`
	}
	jsonRule struct {
		ID       string             `json:"id"`
		Severity diagnosis.Severity `json:"severity"`
		Finds    string             `json:"finds"`
	}
)

// DoctorJSON prints a report as one document, with each free text masked before it is encoded.
func DoctorJSON(out io.Writer, r *diagnosis.Report, mask func(string) string) error {
	return Encode(out, doctorDocument{
		Version: 1,
		Findings: convert(r.Findings, func(f diagnosis.Finding) jsonFinding {
			return jsonFinding{f.ID, f.Severity, mask(f.Cluster), mask(f.Object), mask(f.Message), convert(f.Evidence, mask), mask(f.Fix)}
		}),
		Unseen: convert(r.Notes, func(n diagnosis.Note) jsonUnseen {
			return jsonUnseen{mask(n.Cluster), mask(n.Subject), mask(n.Reason)}
		}),
		Examined: jsonExamined{r.Clusters, r.Releases, r.Applications},
	})
}

// RulesJSON prints doctor's rules as one document.
func RulesJSON(out io.Writer, rules []diagnosis.Rule) error {
	return Encode(out, rulesDocument{Version: 1, Rules: convert(rules, func(r diagnosis.Rule) jsonRule { return jsonRule(r) })})
}
