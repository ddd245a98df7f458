package health

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/keelson/keelson/pkg/health/internal/script"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

const (
	settingsFile = "bundle.yaml"
	scriptFile   = "health.lua"
	testsFile    = "health_test.yaml"
)

// Bundle is a folder of health checks, in the layout of Argo CD's resource_customizations.
type Bundle struct {
	Name, Description string
	Checks            []Check
	// Protect lists the kinds whose deletion loses data.
	Protect           []Match
	Timeouts          []Timeout
	IgnoreDifferences []IgnoreRule
	Exclusions        []Exclusion

	files fs.FS
	// scripts and orderMatters are keyed by Check.Path.
	scripts      map[string]*script.Script
	orderMatters map[string]bool
}

// Check is a Lua script and the kinds that it judges.
type Check struct {
	// Group and Kind may hold * as a wildcard; "" is the core group.
	Group, Kind string
	// Path is the script's file within the bundle, and Source is its text.
	Path, Source string
	// OpenLibs gives the script the libraries string, math and os.
	OpenLibs bool
}

func (c Check) match() Match { return Match{c.Group, c.Kind} }

// Timeout says how long some kinds may take to turn healthy, and how long they may stay
// Degraded on the way. Zero is unset.
type Timeout struct {
	Match
	Timeout, Grace time.Duration
}

// IgnoreRule is an entry of Argo CD's ignoreDifferences.
type IgnoreRule struct {
	Group, Kind                                            string
	JSONPointers, JQPathExpressions, ManagedFieldsManagers []string
}

// Exclusion is an entry of Argo CD's resource.exclusions.
type Exclusion struct{ APIGroups, Kinds, Clusters []string }

// LoadOptions adapts a bundle to its user.
type LoadOptions struct {
	// Groups are further API groups for the check that bundle.yaml names in groupsUse.
	Groups []string
	// OpenLibs acts as useOpenLibs does in bundle.yaml.
	OpenLibs bool
}

var (
	groupGlob = regexp.MustCompile(`^[a-z0-9*]([a-z0-9*.-]*[a-z0-9*])?$`)
	kindGlob  = regexp.MustCompile(`^[A-Za-z*][A-Za-z0-9*-]*$`)
)

// Load reads the bundle at the root of fsys and compiles its scripts. It reports all errors
// together, each as name/path:line. Fixtures are read only by Test and Validate.
func Load(name string, fsys fs.FS, options LoadOptions) (*Bundle, error) {
	b := &Bundle{Name: name, files: fsys, scripts: map[string]*script.Script{}, orderMatters: map[string]bool{}}
	var errs errlist.List
	b.findChecks(".", &errs)
	if len(b.Checks) == 0 && errs.Len() == 0 {
		errs.Add(fmt.Errorf("%s: there is no %s in this bundle; put one in a folder GROUP/Kind", name, scriptFile))
	}
	settings := b.readSettings(&errs)
	for i := range b.Checks {
		b.Checks[i].OpenLibs = options.OpenLibs || settings.openLibs
	}
	if errs.Len() == 0 {
		errs.Add(b.extend(settings.groupsUse, options.Groups))
	}
	if errs.Len() > 0 {
		return nil, errs.Err()
	}
	return b, nil
}

// display spells one of the bundle's files for a message.
func (b *Bundle) display(file string) string { return path.Join(b.Name, file) }

func (b *Bundle) fileError(file string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", b.display(file), err)
}

func (b *Bundle) read(file string) ([]byte, error) {
	info, err := fs.Stat(b.files, file)
	switch {
	case err != nil:
		return nil, b.fileError(file, err)
	case !info.Mode().IsRegular():
		return nil, b.fileError(file, errors.New("not a file"))
	case info.Size() > textfile.MaxSize:
		return nil, b.fileError(file, textfile.ErrTooLarge)
	}
	text, err := fs.ReadFile(b.files, file)
	if err == nil {
		text, err = textfile.Clean(text)
	}
	if err != nil {
		return nil, b.fileError(file, err)
	}
	return text, nil
}

// findChecks adds the scripts under a folder. It looks one level deeper than a script belongs, so that a
// misplaced one is reported. Otherwise its kind would silently have no check.
func (b *Bundle) findChecks(dir string, errs *errlist.List) {
	entries, err := fs.ReadDir(b.files, dir)
	if err != nil {
		errs.Add(b.fileError(dir, err))
		return
	}
	hasScript := slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == scriptFile })
	for _, entry := range entries {
		name, file := entry.Name(), path.Join(dir, entry.Name())
		switch {
		case name == scriptFile:
			errs.Add(b.addCheck(file))
		case name == testsFile && !hasScript:
			errs.Add(b.fileError(file, fmt.Errorf("there is no %s beside it", scriptFile)))
		case file == "bundle.yml", name == "health_test.yml":
			errs.Add(b.fileError(file, errors.New("end this file's name with .yaml")))
		case name == "actions", name == "testdata", strings.HasPrefix(name, "."), strings.Count(file, "/") > 2:
		case entry.IsDir():
			b.findChecks(file, errs)
		case entry.Type()&fs.ModeSymlink != 0:
			if info, err := fs.Stat(b.files, file); err != nil {
				errs.Add(b.fileError(file, err))
			} else if info.IsDir() {
				b.findChecks(file, errs)
			}
		}
	}
}

func (b *Bundle) addCheck(file string) error {
	group, kind := path.Split(strings.ReplaceAll(path.Dir(file), "_", "*"))
	group = strings.TrimSuffix(group, "/")
	// A custom kind may be in lower case, as Zalando's postgresql is, but no core kind is.
	badGroup := group != "" && !groupGlob.MatchString(group)
	if badGroup || !kindGlob.MatchString(kind) || group == "" && unicode.IsLower(rune(kind[0])) {
		return b.fileError(file, errors.New("a script belongs in a folder GROUP/Kind of its bundle, or Kind for the core group; "+
			"name the folder that holds GROUP as the bundle, or move the script"))
	}
	source, err := b.read(file)
	b.Checks = append(b.Checks, Check{Group: group, Kind: kind, Path: file, Source: string(source)})
	if err != nil {
		return err
	}
	b.scripts[file], err = script.Compile(b.display(file), string(source))
	return err
}

// extend gives every kind of each group the script, timeouts and protection of one check.
func (b *Bundle) extend(file string, groups []string) error {
	if len(groups) == 0 {
		return nil
	}
	i := slices.IndexFunc(b.Checks, func(c Check) bool { return c.Path == file })
	if i < 0 {
		return fmt.Errorf("%s: this bundle takes no groups, since it has no groupsUse in a %s", b.Name, settingsFile)
	}
	model, timeouts := b.Checks[i], b.Timeouts
	protected := slices.ContainsFunc(b.Protect, func(m Match) bool { return m.covers(model.match()) })
	var errs errlist.List
	for _, group := range groups {
		if !groupGlob.MatchString(group) {
			errs.Add(fmt.Errorf("%s: %q is not an API group; write one such as platform.example.org, with no version or kind",
				b.Name, group))
			continue
		}
		all := Match{group, "*"}
		if slices.ContainsFunc(b.Checks, func(c Check) bool { return c.Path == file && c.match().selects(all) }) {
			continue
		}
		check := model
		check.Group = all.Group
		check.Kind = all.Kind
		b.Checks = append(b.Checks, check)
		if protected {
			b.Protect = append(b.Protect, all)
		}
		if timeout := timeoutOf(timeouts, model.match()); timeout.Timeout > 0 || timeout.Grace > 0 {
			timeout.Match = all
			b.Timeouts = append(b.Timeouts, timeout)
		}
	}
	return errs.Err()
}
