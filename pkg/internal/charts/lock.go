package charts

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/textfile"
	"github.com/keelson/keelson/pkg/internal/yamlfile"
)

const (
	lockFormat = 1
	lockRemedy = "correct it, or delete the file and run `keelson deps`"
)

// Lock is a lock file: Keelson's, or Helmfile's, which has no constraints and no digests.
type Lock struct {
	path string
	// format is 0 for Helmfile's.
	format  int
	entries []lockEntry
}

// lockEntry adds constraint and digest to Helmfile's entry. Its decoder passes over both.
type lockEntry struct {
	Name       string `yaml:"name"`
	Repository string `yaml:"repository"`
	// Constraint is empty for a chart that is given by URL.
	Constraint string `yaml:"constraint,omitempty"`
	Version    string `yaml:"version"`
	Digest     string `yaml:"digest"`
}

type lockKey struct {
	repository, name, constraint string
}

func (e lockEntry) key() lockKey {
	if e.Constraint == "" {
		return lockKey{repository: e.Repository}
	}
	return lockKey{e.Repository, e.Name, e.Constraint}
}

func (r request) lockKey() lockKey {
	key := lockKey{r.origin.address(), r.name, r.constraint}
	if r.manifest != "" {
		key.constraint += "@" + r.manifest
	}
	return key
}

// ReadLock reads a lock file. It returns nil, and no error, when there is none.
func ReadLock(path string) (*Lock, error) {
	text, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	l := &Lock{path: textfile.Display(path)}
	roots, err := yamlfile.Documents(text, model.Position{File: l.path})
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w; %s", err, lockRemedy)
	case len(roots) == 0:
		return l, nil
	case len(roots) > 1:
		return nil, model.Position{File: l.path, Line: roots[1].Line}.Errorf("a second YAML document starts here; %s", lockRemedy)
	}
	// The format is read alone, since a later one may give the rest any shape.
	var header struct {
		Format yaml.Node `yaml:"lockVersion"`
	}
	if err := roots[0].Decode(&header); err != nil {
		return nil, l.shapeError(err)
	}
	if !header.Format.IsZero() {
		at := model.Position{File: l.path, Line: header.Format.Line}
		l.format, err = strconv.Atoi(header.Format.Value)
		if err != nil || l.format < 1 {
			return nil, at.Errorf("lockVersion must be a positive number; %s", lockRemedy)
		}
		if l.format > lockFormat {
			return nil, at.Errorf("the lock file has format %d, and this Keelson reads up to %d; upgrade Keelson", l.format, lockFormat)
		}
	}
	if err := l.readEntries(roots[0]); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *Lock) readEntries(root *yaml.Node) error {
	var file struct {
		Dependencies []yaml.Node `yaml:"dependencies"`
	}
	if err := root.Decode(&file); err != nil {
		return l.shapeError(err)
	}
	var problems errlist.List
	lines := map[lockKey]int{}
	for _, node := range file.Dependencies {
		at := model.Position{File: l.path, Line: node.Line}
		var entry lockEntry
		switch err := node.Decode(&entry); {
		case err != nil:
			problems.Add(at.Errorf("an entry must map each of its keys, once, to text; %s", lockRemedy))
		case entry.Name == "" || entry.Version == "":
			problems.Add(at.Errorf("an entry needs a name and a version; %s", lockRemedy))
		case l.format == 0:
			entry.Digest = ""
		case !digestFormat.MatchString(entry.Digest):
			problems.Add(at.Errorf("the digest of %s must be sha256: and 64 hexadecimal digits; %s", entry.Name, lockRemedy))
		case lines[entry.key()] != 0:
			problems.Add(at.Errorf("%s is already locked at line %d; remove one of the two entries", entry.Name, lines[entry.key()]))
		}
		lines[entry.key()] = node.Line
		l.entries = append(l.entries, entry)
	}
	return problems.Err()
}

func (l *Lock) shapeError(err error) error {
	if wrongShape, ok := errors.AsType[*yaml.TypeError](err); ok {
		// The decoder's text names Go types, so only its line is kept.
		line, _, _ := strings.Cut(wrongShape.Errors[0], ":")
		err = errors.New(line + ": a lock file is a map with one list of dependencies")
	}
	return fmt.Errorf("%w; %s", yamlfile.Explain(err, nil, model.Position{File: l.path}), lockRemedy)
}

// Pin returns the locked version, or ref.Version when the lock does not cover the chart.
// It also returns the locked digest, if there is one.
func (l *Lock) Pin(ref model.ChartRef) (version, digest string, err error) {
	if l == nil || !ref.Lockable() {
		return ref.Version, "", nil
	}
	req, err := newRequest(ref, nil)
	if err != nil {
		return "", "", chartError(ref, err)
	}
	entry, err := l.find(ref, req)
	if err != nil {
		return "", "", chartError(ref, err)
	}
	return cmp.Or(entry.Version, ref.Version), entry.Digest, nil
}

// find returns the zero entry for a chart that this lock does not cover.
func (l *Lock) find(ref model.ChartRef, req request) (lockEntry, error) {
	if l == nil || !ref.Lockable() || l.format == 0 && ref.Source != model.ChartRepository {
		return lockEntry{}, nil
	}
	if at := l.index(ref, req); at >= 0 {
		return l.entries[at], nil
	}
	wanted := "it"
	if ref.Version != "" && ref.Source != model.ChartURL {
		wanted = "version " + ref.Version
	}
	return lockEntry{}, fmt.Errorf("the lock file %s has no entry for %s; run `keelson deps`", l.path, wanted)
}

// index returns the position of the chart's entry, or -1.
func (l *Lock) index(ref model.ChartRef, req request) int {
	for i, entry := range l.entries {
		if l.format == 0 {
			// Helmfile's rule: the first of that name that fits, from any repository. Its
			// older files name a chart in a registry by its whole path.
			sameName := entry.Name == req.name || entry.Name == ref.Location
			if ref.Source == model.ChartRepository && sameName && satisfies(entry.Version, req.constraint) {
				return i
			}
		} else if entry.key() == req.lockKey() && (!req.isRange() || satisfies(entry.Version, req.constraint)) {
			return i
		}
	}
	return -1
}
