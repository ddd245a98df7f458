package report

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
)

// These types are a contract: fields may be added, and none may change or go.
type (
	document struct {
		Version  int          `json:"version"`
		Targets  []jsonTarget `json:"targets"`
		Orphans  []jsonID     `json:"orphans"`
		Claims   []*jsonClaim `json:"claims"`
		Notes    []string     `json:"notes"`
		Warnings []string     `json:"warnings"`
	}
	jsonID struct {
		Cluster   string `json:"cluster"`
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	}
	jsonTarget struct {
		Environment string `json:"environment"`
		jsonID
		Action      model.Action  `json:"action"`
		Reason      string        `json:"reason"`
		Provisional bool          `json:"provisional"`
		Drifted     bool          `json:"drifted"`
		Chart       jsonChart     `json:"chart"`
		Revision    int           `json:"revision"`
		Refusals    []jsonRefusal `json:"refusals"`
		Notes       []string      `json:"notes"`
		Warnings    []string      `json:"warnings"`
		Result      model.Result  `json:"result"`
		Error       string        `json:"error"`
		Health      jsonHealth    `json:"health"`
		Claim       *jsonClaim    `json:"claim"`
		Objects     []jsonObject  `json:"objects"`
	}
	jsonChart struct {
		Name      string `json:"name"`
		Version   string `json:"version"`
		Installed string `json:"installed"`
	}
	jsonRefusal struct {
		Object string `json:"object"`
		Reason string `json:"reason"`
		Remedy string `json:"remedy"`
		Flag   string `json:"flag"`
	}
	jsonHealth struct {
		Status   string   `json:"status"`
		Message  string   `json:"message"`
		NotGated []string `json:"notGated"`
	}
	jsonObject struct {
		APIVersion string       `json:"apiVersion"`
		Kind       string       `json:"kind"`
		Namespace  string       `json:"namespace"`
		Name       string       `json:"name"`
		Change     model.Change `json:"change"`
		Hook       string       `json:"hook,omitempty"`
		Note       string       `json:"note,omitempty"`
		Drift      []jsonDrift  `json:"drift,omitempty"`
	}
	jsonDrift struct {
		Path        string `json:"path"`
		Manager     string `json:"manager"`
		Removed     bool   `json:"removed"`
		Overwritten bool   `json:"overwritten"`
	}
)

// masker hides secrets in each free text before it is encoded, since a filter on the encoded
// text could break its syntax.
type masker func(string) string

func (mask masker) id(id model.ID) jsonID {
	return jsonID{mask(id.Cluster), mask(id.Namespace), mask(id.Name)}
}

func (mask masker) health(h model.Health) jsonHealth {
	return jsonHealth{h.Status, mask(h.Message), convert(h.NotGated, mask)}
}

// JSON prints a plan, or its outcome, as one document.
func JSON(out io.Writer, plan *model.Plan, mask func(string) string) error {
	masked := func(texts []string) []string { return convert(texts, mask) }
	id := masker(mask).id
	object := func(o model.ObjectChange) jsonObject {
		return jsonObject{
			APIVersion: o.Ref.APIVersion, Kind: o.Ref.Kind, Namespace: mask(o.Ref.Namespace), Name: mask(o.Ref.Name),
			Change: o.Change, Hook: o.Hook, Note: mask(o.Note),
			Drift: convert(o.Drift, func(d model.Drift) jsonDrift { return jsonDrift{mask(d.Path), d.Manager, d.Removed, d.Overwritten} }),
		}
	}
	target := func(s *model.Step) jsonTarget {
		return jsonTarget{
			Environment: s.Target.Environment, jsonID: id(s.Target.ID),
			Action: s.Action, Reason: mask(s.Reason), Provisional: s.Provisional, Drifted: s.Drifted(),
			Chart: jsonChart{s.Chart, s.To, s.From}, Revision: s.Revision,
			Refusals: convert(s.Refusals, func(r model.Refusal) jsonRefusal {
				return jsonRefusal{mask(r.Object), mask(r.Reason), mask(r.Remedy), r.Flag}
			}),
			Notes: masked(s.Notes), Warnings: masked(s.Warnings), Result: s.Result, Error: mask(s.Error),
			Health: masker(mask).health(s.Health), Claim: masker(mask).claim(s.Claim), Objects: convert(s.Objects, object),
		}
	}
	return Encode(out, document{
		Version: 1, Targets: convert(plan.Steps, target), Orphans: convert(plan.Orphans, id),
		Claims: convert(plan.Claims, masker(mask).claim), Notes: masked(plan.Notes), Warnings: masked(plan.Warnings),
	})
}

// Encode prints a value as indented JSON.
func Encode(out io.Writer, value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// CI systems obey these anywhere in a line. They can only stand in a string, where the escape means the same.
	_, err := strings.NewReplacer("##[", `##\u005b`, "##vso[", `##vso\u005b`).WriteString(out, text.String())
	return err
}
