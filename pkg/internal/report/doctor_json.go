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
		API      *jsonAPI           `json:"api,omitempty"`
	}
	jsonAPI struct {
		APIVersion   string           `json:"apiVersion"`
		Kind         string           `json:"kind"`
		DeprecatedIn string           `json:"deprecatedIn,omitempty"`
		RemovedIn    string           `json:"removedIn,omitempty"`
		Replacement  *jsonReplacement `json:"replacement,omitempty"`
		Objects      []jsonUse        `json:"objects"`
	}
	jsonReplacement struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Since      string `json:"since"`
		Served     bool   `json:"served"`
	}
	jsonUse struct {
		Object   string `json:"object"`
		Template string `json:"template,omitempty"`
		Hook     string `json:"hook,omitempty"`
		Revision int    `json:"revision,omitempty"`
	}
	jsonUnseen struct {
		Cluster string `json:"cluster"`
		Subject string `json:"subject"`
		Reason  string `json:"reason"`
	}
	jsonExamined struct {
		Clusters     int    `json:"clusters"`
		Releases     int    `json:"releases"`
		Applications int    `json:"applications"`
		KubeVersion  string `json:"kubeVersion,omitempty"`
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
			return jsonFinding{
				f.ID, f.Severity, mask(f.Cluster), mask(f.Object), mask(f.Message), convert(f.Evidence, mask), mask(f.Fix),
				apiJSON(f.API, mask),
			}
		}),
		Unseen: convert(r.Notes, func(n diagnosis.Note) jsonUnseen {
			return jsonUnseen{mask(n.Cluster), mask(n.Subject), mask(n.Reason)}
		}),
		Examined: jsonExamined{r.Clusters, r.Releases, r.Applications, r.KubeVersion},
	})
}

func apiJSON(api *diagnosis.API, mask func(string) string) *jsonAPI {
	if api == nil {
		return nil
	}
	objects := convert(api.Uses, func(u diagnosis.Use) jsonUse { return jsonUse{mask(u.Object), mask(u.Template), u.Hook, u.Revision} })
	return &jsonAPI{mask(api.APIVersion), mask(api.Kind), api.DeprecatedIn, api.RemovedIn, (*jsonReplacement)(api.Replacement), objects}
}

// RulesJSON prints doctor's rules as one document.
func RulesJSON(out io.Writer, rules []diagnosis.Rule) error {
	return Encode(out, rulesDocument{Version: 1, Rules: convert(rules, func(r diagnosis.Rule) jsonRule { return jsonRule(r) })})
}
