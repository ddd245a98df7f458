package helm

import (
	"encoding/base32"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Helm drops a record's annotations whenever it rewrites the record, as `helm rollback` does to the
// revision that it replaces. It keeps the labels. So what must survive that is stored in labels: as JSON,
// in base32, and cut into numbered pieces that each fit a label.
type packed string

func (p packed) owns(label string) bool { return strings.HasPrefix(label, string(p)) }

func packing() *base32.Encoding { return base32.StdEncoding.WithPadding(base32.NoPadding) }

// pack returns the labels that hold the document.
func (p packed) pack(document any) map[string]string {
	text, _ := json.Marshal(document) // it has only texts, numbers and times
	labels := map[string]string{}
	for piece := range slices.Chunk(packing().AppendEncode(nil, text), validation.LabelValueMaxLength) {
		labels[string(p)+strconv.Itoa(len(labels))] = string(piece)
	}
	return labels
}

// replace returns the patch that gives a record these labels in place of the document that it has.
func (p packed) replace(revision Revision, pieces map[string]string) map[string]*string {
	patch := map[string]*string{}
	for label := range revision.meta.Labels {
		if p.owns(label) {
			patch[label] = nil
		}
	}
	for label, piece := range pieces {
		patch[label] = &piece
	}
	return patch
}

var errNotPacked = errors.New("the record has no such labels")

func (p packed) unpack(labels map[string]string, into any) error {
	var encoded []byte
	for i := 0; labels[string(p)+strconv.Itoa(i)] != ""; i++ {
		encoded = append(encoded, labels[string(p)+strconv.Itoa(i)]...)
	}
	if encoded == nil {
		return errNotPacked
	}
	text, err := packing().AppendDecode(nil, encoded)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// packedHeader starts each packed document. Helm copies labels to the revisions that it makes, so a
// document counts only on the revision that it names.
type packedHeader struct {
	Version  int `json:"version"`
	Revision int `json:"revision"`
}

// isPatched reports whether a label is one that is patched onto a finished record, so that a copy in memory may be out of date.
func isPatched(label string) bool {
	return holdLabels.owns(label) || confirmedLabels.owns(label) || label == soakFailedLabel
}

// withoutOwnHistory copies a record's labels for the next revision.
func withoutOwnHistory(labels map[string]string) map[string]string {
	copied := maps.Collect(maps.All(labels))
	maps.DeleteFunc(copied, func(label, _ string) bool {
		return isPatched(label) || stampLabels.owns(label) || slices.Contains([]string{"modifiedAt", jobsPassedLabel, writtenLabel}, label)
	})
	return copied
}
