package yamlfile

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/keelson/keelson/pkg/internal/model"
)

var (
	noBreakSpace = regexp.MustCompile(`(?m)(^[ -]*|:)\x{a0}`)
	conflict     = regexp.MustCompile(`(?m)^<<<<<<< `)
	fence        = regexp.MustCompile("(?m)^```")
	control      = regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f]`)
	tabIndent    = regexp.MustCompile(`(?m)^ *\t+ *\S`)
	lineNumber   = regexp.MustCompile(`line (\d+): (.*)`)
	quotedText   = regexp.MustCompile("`[^`]*`|: map\\[.*")
	// These messages go on to quote a value: one that starts with *, {{ or [[ and has no quotes.
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
	badKey        = regexp.MustCompile(`(?s)(invalid|unsupported) map key.*`)
)

// Suspect looks in a text that cannot be parsed for what editors, git and pasting leave
// behind. The remedy is empty if there is none of that.
func Suspect(text []byte) (line int, remedy string) {
	for _, cause := range []struct {
		sign   *regexp.Regexp
		remedy string
	}{
		{conflict, "resolve the merge conflict in this file"},
		{noBreakSpace, NoBreakRemedy},
		{control, "remove the control characters, such as a terminal's colour codes"},
		{fence, "remove the Markdown fences around the text"},
		{tabIndent, "indent with spaces, not tabs"},
	} {
		if found := cause.sign.FindIndex(text); found != nil {
			return lineAt(text, found[0]), cause.remedy
		}
	}
	return 0, ""
}

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }

// misread explains a document that is one text where a map was meant, if a no-break space after
// a colon is the cause. Otherwise it returns nil.
func misread(node *yaml.Node, start model.Position) error {
	if node.Kind != yaml.ScalarNode || !strings.Contains(node.Value, ":\u00a0") {
		return nil
	}
	return model.Position{File: start.File, Line: start.Line + node.Line}.Errorf("invalid YAML: %s", NoBreakRemedy)
}

// NoBreakRemedy ends an error about U+00A0, which looks like a space and is none to YAML.
const NoBreakRemedy = "replace the no-break spaces (U+00A0), which come with text pasted from a web page, with plain ones"

// Explain turns a YAML library's error about text into ours.
func Explain(err error, text []byte, start model.Position) error {
	message := strings.TrimPrefix(err.Error(), "error converting YAML to JSON: ")
	message = strings.TrimPrefix(message, "yaml: ")
	position := model.Position{File: start.File}
	if m := lineNumber.FindStringSubmatch(message); m != nil {
		line, _ := strconv.Atoi(m[1]) // the pattern admits only digits
		position.Line = start.Line + line
		message = m[2]
	}
	message = badKey.ReplaceAllString(quotedText.ReplaceAllString(message, ""), "a key is empty, a map or a list")
	line, remedy := Suspect(text)
	looksLikeTemplate := bytes.Contains(text, []byte("{{")) || strings.Contains(err.Error(), "invalid map key: map")
	switch m := unknownAnchor.FindStringSubmatch(message); {
	case m != nil:
		if offset := bytes.Index(text, []byte("*"+m[1])); offset >= 0 {
			position.Line = start.Line + lineAt(text, offset)
		}
		message = "an alias has no anchor above it; define the anchor, or quote a value that starts with *"
	case remedy != "":
		position.Line = start.Line + line
		message = message + "; " + remedy
	case strings.Contains(message, "expected <document start>"):
		message += "; the document ends before this text, so remove a ... above it, or indent the first key as the others are"
	case looksLikeTemplate && !strings.Contains(start.File, ".gotmpl"):
		message += "; quote a value that holds {{, or end the file's name with .gotmpl to render it"
	case message == "did not find expected key" || message == "did not find expected '-' indicator":
		message += "; look for a wrong indentation or a stray quote, here or further down"
	}
	return position.Errorf("invalid YAML: %s", message)
}
