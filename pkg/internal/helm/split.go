package helm

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"helm.sh/helm/v3/pkg/release"

	"github.com/keelson/keelson/pkg/internal/model"
)

// splitDocuments cuts where Helm 3's SplitManifests does. That one's regular expression
// takes a third of a diff's time on charts with large CRDs.
func splitDocuments(text string) (documents []string) {
	const space = "\t\n\f\r "
	text = strings.TrimSpace(text)
	if rest, found := strings.CutPrefix(text, "---"); found {
		text = strings.TrimLeft(rest, space)
	}
	for text != "" {
		document, rest, _ := strings.Cut(text, "\n---")
		documents, text = append(documents, strings.TrimSpace(document)), strings.TrimLeft(rest, space)
	}
	return documents
}

// splitUntrimmed cuts where Helm 4's SplitManifests does. It leaves the end of each document as it is,
// which matters to a block scalar there.
func splitUntrimmed(text string) (documents []string) {
	const separator = "---"
	text = strings.TrimPrefix(strings.TrimLeftFunc(text, unicode.IsSpace), separator)
	for text != "" {
		document, rest := text, ""
		if end := strings.Index(text, "\n"+separator); end >= 0 {
			document, rest = text[:end+1], text[end+1+len(separator):]
		}
		document = strings.TrimLeftFunc(document, unicode.IsSpace)
		if document != "" {
			documents = append(documents, document)
		}
		text = rest
	}
	return documents
}

// split returns a text's documents as the render's version of Helm cuts them, each without its last line end.
func (r *Rendered) split(text string) []string {
	if r.Input.HelmVersion == model.Helm3 {
		return splitDocuments(text)
	}
	documents := splitUntrimmed(text)
	for i, document := range documents {
		documents[i] = strings.TrimSuffix(document, "\n")
	}
	return documents
}

// sorter is how one version of Helm cuts files into documents, and orders them.
type sorter interface {
	split(text string) []string
	// join makes a file that is split into the same documents.
	join(documents []string) string
	sort(files map[string]string) (hooks []*release.Hook, documents []document, err error)
}

// standInSize is from where a document is worth keeping from Helm's parser.
const standInSize = 512

// sortFiles is Helm's SortManifests, which parses each whole document to learn its kind
// and whether it is a hook. A large one that is no hook is sorted by a stand-in, since it is
// parsed here anyway, and once for all clusters.
func (e *Engine) sortFiles(files map[string]string, by sorter) (hooks []*release.Hook, manifest string, err error) {
	const mark = "# stands for document "
	var originals []string
	for name, text := range files {
		if len(text) < standInSize || strings.HasPrefix(path.Base(name), "_") || strings.Contains(text, mark) {
			continue
		}
		documents := by.split(text)
		if slices.ContainsFunc(documents, func(d string) bool { return d == "" || strings.HasPrefix(d, "---") }) {
			continue // joined again, these would be cut elsewhere
		}
		for i, document := range documents {
			objects, err := e.parseDocument(sourceLine(name)+document, name)
			if err == nil && len(objects) == 1 && !objects[0].listed && isPlain(objects[0]) {
				documents[i] = fmt.Sprintf("%s%d\nkind: %q\n", mark, len(originals), objects[0].Ref.Kind)
				originals = append(originals, document)
			}
		}
		files[name] = by.join(documents)
	}
	hooks, documents, err := by.sort(files)
	var text strings.Builder
	for _, document := range documents {
		if rest, found := strings.CutPrefix(document.text, mark); found {
			number, _, _ := strings.Cut(rest, "\n")
			if i, err := strconv.Atoi(number); err == nil && i >= 0 && i < len(originals) {
				document.text = originals[i]
			}
		}
		writeDocument(&text, document.source, document.text)
	}
	return hooks, text.String(), err
}

// isPlain reports whether Helm would find nothing in the document but its kind: it is no hook,
// and has no annotation that Helm's parser would refuse.
func isPlain(object Object) bool {
	metadata, _ := object.Body["metadata"].(map[string]any)
	annotations, isMap := metadata["annotations"].(map[string]any)
	for name, value := range annotations {
		if _, isText := value.(string); !isText || name == release.HookAnnotation {
			return false
		}
	}
	return isMap || metadata["annotations"] == nil
}
