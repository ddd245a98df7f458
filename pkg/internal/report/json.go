package report

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/keelson/keelson/pkg/internal/plan"
)

// planVersion is the version of a plan's JSON. Adding a field does not change it.
const planVersion = 1

// These types are the JSON of a plan, which is also the file of a saved one. They are a contract:
// fields may be added, and none may change or go.
type (
	document struct {
		Version   int           `json:"version"`
		ID        string        `json:"id"`
		Commit    string        `json:"commit"`
		Created   time.Time     `json:"created"`
		State     string        `json:"state"`
		Clusters  []jsonCluster `json:"clusters"`
		Selection jsonSelection `json:"selection"`
		Consent   jsonConsent   `json:"consent"`
		Applied   bool          `json:"applied"`
		Targets   []jsonTarget  `json:"targets"`
		Edges     []jsonEdge    `json:"edges"`
		Rollouts  []jsonRollout `json:"rollouts"`
		Orphans   []jsonID      `json:"orphans"`
		Claims    []*jsonClaim  `json:"claims"`
		Notes     []string      `json:"notes"`
		Warnings  []string      `json:"warnings"`
		Checksum  string        `json:"checksum"`
	}
	jsonCluster struct {
		Name   string `json:"name"`
		UID    string `json:"uid"`
		Server string `json:"server"`
	}
	jsonSelection struct {
		Environment      string   `json:"environment"`
		Clusters         []string `json:"clusters"`
		Selectors        []string `json:"selectors"`
		Needs            string   `json:"needs"`
		Changed          []jsonID `json:"changed"`
		SkipCRDs         bool     `json:"skipCRDs"`
		NoHooks          bool     `json:"noHooks"`
		SkipSchema       bool     `json:"skipSchemaValidation"`
		RequirePromotion bool     `json:"requirePromotion"`
		Overrides        []string `json:"overrides"`
	}
	jsonConsent struct {
		AllowDelete      []string `json:"allowDelete"`
		AllowOlderCommit []string `json:"allowOlderCommit"`
		OverwriteDrift   []string `json:"overwriteDrift"`
		Prune            []string `json:"prune"`
		StealClaims      []string `json:"stealClaims"`
		TakeOwnership    []string `json:"takeOwnership"`
	}
	jsonRollout struct {
		Environment string     `json:"environment"`
		Waves       [][]string `json:"waves"`
		SoakSeconds float64    `json:"soakSeconds"`
		MaxFailures int        `json:"maxFailures"`
		OnFailure   string     `json:"onFailure"`
	}
	jsonEdge struct {
		From string        `json:"from"`
		To   string        `json:"to"`
		Kind plan.EdgeKind `json:"kind"`
	}
	jsonID struct {
		Cluster   string `json:"cluster"`
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	}
	jsonTarget struct {
		Environment string `json:"environment"`
		jsonID
		Action          plan.Action         `json:"action"`
		Reason          string              `json:"reason"`
		Provisional     bool                `json:"provisional"`
		Drifted         bool                `json:"drifted"`
		Adopt           bool                `json:"adopt"`
		CreateNamespace bool                `json:"createNamespace"`
		Chart           jsonChart           `json:"chart"`
		Revision        int                 `json:"revision"`
		Refusals        []jsonRefusal       `json:"refusals"`
		HeldBack        *jsonRefusal        `json:"heldBack,omitempty"`
		Notes           []string            `json:"notes"`
		Warnings        []string            `json:"warnings"`
		Result          plan.Result         `json:"result"`
		Error           string              `json:"error"`
		Started         time.Time           `json:"started,omitzero"`
		Milliseconds    int64               `json:"milliseconds,omitempty"`
		ChartNotes      string              `json:"chartNotes,omitempty"`
		Health          jsonHealth          `json:"health"`
		Claim           *jsonClaim          `json:"claim"`
		SkippedForClaim bool                `json:"skippedForClaim"`
		StealsClaim     bool                `json:"stealsClaim"`
		Wave            int                 `json:"wave"`
		RollbackTo      int                 `json:"rollbackTo"`
		Hold            *jsonHold           `json:"hold"`
		Held            bool                `json:"held"`
		Withheld        bool                `json:"withheld"`
		HoldChange      plan.HoldChange     `json:"holdChange,omitempty"`
		Objects         []jsonObject        `json:"objects"`
		Fingerprint     jsonStepFingerprint `json:"fingerprint,omitzero"`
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
		APIVersion  string                `json:"apiVersion"`
		Kind        string                `json:"kind"`
		Namespace   string                `json:"namespace"`
		Name        string                `json:"name"`
		Change      plan.Change           `json:"change"`
		Hook        string                `json:"hook,omitempty"`
		Note        string                `json:"note,omitempty"`
		Drift       []jsonDrift           `json:"drift,omitempty"`
		IgnoreRule  string                `json:"ignoreRule,omitempty"`
		LabelsOnly  bool                  `json:"labelsOnly,omitempty"`
		Restarts    bool                  `json:"restarts,omitempty"`
		Fields      []jsonField           `json:"fields"`
		After       map[string]any        `json:"after"`
		Hunks       []jsonHunk            `json:"hunks,omitempty"`
		Fingerprint jsonObjectFingerprint `json:"fingerprint,omitzero"`
	}
	jsonField struct {
		Path   string `json:"path"`
		Before any    `json:"before"`
		After  any    `json:"after"`
	}
	// Each line of a hunk or of drift starts with "+", "-" or a space.
	jsonHunk struct {
		Path  string   `json:"path"`
		Lines []string `json:"lines"`
	}
	jsonDrift struct {
		Path        string        `json:"path"`
		Manager     string        `json:"manager"`
		Time        time.Time     `json:"time,omitzero"`
		Added       bool          `json:"added"`
		Removed     bool          `json:"removed"`
		Overwritten bool          `json:"overwritten"`
		Lines       []string      `json:"lines,omitempty"`
		Before      any           `json:"before"`
		After       any           `json:"after"`
		Values      *jsonBackport `json:"values,omitempty"`
	}
	jsonBackport struct {
		Found       bool   `json:"found"`
		Key         string `json:"key,omitempty"`
		Value       any    `json:"value"`
		Remove      bool   `json:"remove,omitempty"`
		File        string `json:"file,omitempty"`
		Line        int    `json:"line,omitempty"`
		OtherFields int    `json:"otherFields,omitempty"`
		Caution     string `json:"caution,omitempty"`
	}
	jsonStepFingerprint struct {
		KeyRevision  int            `json:"keyRevision,omitempty"`
		KeyNamespace string         `json:"keyNamespace,omitempty"`
		KeyCheck     string         `json:"keyCheck"`
		Inputs       string         `json:"inputs"`
		BaseRevision int            `json:"baseRevision"`
		Unstable     []jsonUnstable `json:"unstable,omitempty"`
	}
	jsonUnstable struct {
		Slot string        `json:"slot"`
		Path []jsonSegment `json:"path"`
	}
	jsonSegment struct {
		Name    string `json:"name,omitempty"`
		By      string `json:"by,omitempty"`
		Index   int    `json:"index,omitempty"`
		Indexed bool   `json:"indexed,omitempty"`
	}
	jsonObjectFingerprint struct {
		Identity  string   `json:"identity"`
		Content   string   `json:"content,omitempty"`
		Fields    []string `json:"fields,omitempty"`
		Losses    []string `json:"losses,omitempty"`
		Contested bool     `json:"contested,omitempty"`
		Leftover  bool     `json:"leftover,omitempty"`
	}
)

// checksumOf covers every field of a document but the checksum, known to this version or not. It
// does not depend on the layout, so a plan that has passed through jq is still whole. It finds
// accidents, and is no signature.
func checksumOf(text []byte) (string, error) {
	var fields map[string]any
	if err := json.Unmarshal(text, &fields); err != nil {
		return "", err
	}
	delete(fields, "checksum")
	hash := sha256.New()
	err := json.NewEncoder(hash).Encode(fields)
	return fmt.Sprintf("sha256:%x", hash.Sum(nil)), err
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
	_, err := strings.NewReplacer("##[", `##\u005b`, "##vso[", `##vso\u005b`).WriteString(out, escapeControls(text.String()))
	return err
}

// escapeControls escapes the control characters that the encoder leaves in strings, since a terminal may obey them.
func escapeControls(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = spellControls(line)
	}
	return strings.Join(lines, "\n")
}
