package tmpl

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/keelson/keelson/pkg/internal/textfile"
)

// Helper is a _*.tpl file, whose definitions every template of its folder can use.
type Helper struct{ Name, Text string }

var callsDefinition = regexp.MustCompile(`\b(include|template)\b`)

// Helpers returns a folder's helper files, in order of name.
func (e *Engine) Helpers(dir string) ([]Helper, error) {
	return e.helpers.Do(dir, func() (helpers []Helper, err error) {
		entries, _ := os.ReadDir(dir) // a folder that cannot be listed has none
		for _, entry := range entries {
			if name := entry.Name(); strings.HasPrefix(name, "_") && strings.HasSuffix(name, ".tpl") && !entry.IsDir() {
				path := filepath.Join(dir, name)
				text, err := textfile.Read(path)
				if err != nil {
					return nil, err
				}
				helpers = append(helpers, Helper{textfile.Display(path), string(text)})
			}
		}
		return helpers, nil
	})
}

// helpersFor returns none for a text that cannot call them, since parsing them costs more than
// rendering a short field.
func (r *render) helpersFor(text string) ([]Helper, error) {
	if !callsDefinition.MatchString(text) {
		return nil, nil
	}
	return r.engine.Helpers(r.source.Dir)
}
