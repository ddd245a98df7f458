package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/starter"
	"github.com/keelson/keelson/pkg/internal/state"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// Imported is what Import has added to a state.
type Imported struct {
	Releases []starter.Release
	// Declared counts the releases that match, and that the state had already.
	Declared         int
	Written, Changed []string
	// Remaining is what the user must do before the state can be applied.
	Remaining []string
}

// Import declares the selected Helm releases that the state lacks, in a file that the state includes. It writes to no cluster.
func (a *App) Import(ctx context.Context, options ImportOptions) (result Imported, err error) {
	w, err := a.openSound(ctx, state.Options{Every: true, Elsewhere: true})
	if err != nil {
		return result, err
	}
	patterns, err := w.state.IncludePatterns()
	if err != nil {
		return result, err
	}
	path, covered := starter.IncludedPath(w.state.Dir, patterns)
	im := &importer{
		App: a, options: options, dir: w.state.Dir, name: w.state.Name, file: path, kubeconfigs: w.kubeconfigs,
		offering: w.offering(ctx), searched: "of the state or of `helm repo list` is known to have it",
	}
	for _, c := range w.selected.Clusters {
		if err := w.state.Incomplete(c.Name); err != nil {
			return result, fmt.Errorf("what the state has on %s already cannot be told: %w", c.Name, err)
		}
		im.clusters = append(im.clusters, *c)
	}
	var declared sync.Map
	im.wants = w.undeclaredAndSelected(&declared)
	result.Releases, err = im.run(ctx)
	if err != nil {
		return result, err
	}
	for range declared.Range {
		result.Declared++
	}
	switch {
	case len(result.Releases) == 0 && result.Declared == 0:
		return result, &state.NoMatchError{Empty: true, Message: "no Helm release on the selected clusters matches, " +
			"so nothing was written; one that the state does not declare has only the labels name, namespace and chart"}
	case len(result.Releases) == 0:
		return result, nil
	case len(im.leftOut) > 0:
		return result, usageErrorf("the releases' values may hold secrets, and no key is named for them, so nothing was written; " +
			"pass --age RECIPIENT, give .sops.yaml a rule for values/CLUSTER/NAMESPACE/NAME.sops.yaml, " +
			"or pass --show-secrets for plain files")
	}
	files := append(slices.Clip(im.files), starter.Included(path, result.Releases, w.state.Repositories))
	edits, err := w.include(ctx, files, !covered, result.Releases)
	for _, edit := range edits {
		result.Changed = append(result.Changed, textfile.Display(edit.Path))
	}
	result.Written, result.Remaining = pathsOf(w.state.Dir, files), im.remaining
	return result, err
}

// undeclaredAndSelected notes in declared each release that it turns down only because the state has it.
func (w *workspace) undeclaredAndSelected(declared *sync.Map) func(model.ID, string) bool {
	known := map[model.ID]bool{}
	for _, target := range w.state.All() {
		known[target.ID], known[target.RenamedFrom] = true, true
	}
	byChart := slices.ContainsFunc(w.Selection.Selectors, func(selector string) bool { return strings.Contains(selector, "chart") })
	return func(id model.ID, chart string) bool {
		if byChart && chart == "" {
			return true // only its record can tell
		}
		matches := w.selected.matchesOrphan(id, chart)
		if matches && known[id] {
			declared.Store(id, true)
		}
		return matches && !known[id]
	}
}

// offering looks in the state's repositories, and then in those that were added to Helm.
func (w *workspace) offering(ctx context.Context) func(chart, version string) []model.Repository {
	catalog := sync.OnceValue(func() *charts.Catalog { return charts.NewCatalog(w.addedRepositories()) })
	return func(chart, version string) (offering []model.Repository) {
		offering = w.charts.with(nil).Offering(ctx, chart, version)
		if len(offering) > 0 {
			return offering
		}
		for _, added := range catalog().Offering(chart, version) {
			if repository, usable := w.asInState(added); usable {
				offering = append(offering, repository)
			}
		}
		return offering
	}
}

// asInState returns one of Helm's repositories under a name that means it in the state.
func (w *workspace) asInState(added model.Repository) (repository model.Repository, usable bool) {
	declared := w.state.Repositories
	sameAddress := func(r model.Repository) bool {
		return strings.TrimRight(r.URL, "/") == strings.TrimRight(added.URL, "/")
	}
	if i := slices.IndexFunc(declared, sameAddress); i >= 0 {
		return declared[i], true
	}
	repository = added
	for n := 2; slices.ContainsFunc(declared, func(r model.Repository) bool { return r.Name == repository.Name }); n++ {
		repository.Name = fmt.Sprintf("%s-%d", added.Name, n)
	}
	// One with credentials is not copied into the state, so it can be reached only by Helm's name for it.
	return repository, repository == added || starter.IsPublic(added)
}

// include writes the files, of which the last declares the releases, and edits the state and its lock file to match.
// It keeps none of that unless the state then has just those releases more.
func (w *workspace) include(
	ctx context.Context, files []starter.File, edit bool, releases []starter.Release,
) (edits []textfile.Edit, err error) {
	path := files[len(files)-1].Path
	if edit {
		top, err := textfile.ReadVerbatim(w.state.Path)
		if err != nil {
			return nil, err
		}
		edits = append(edits, starter.Include(top, path))
	}
	if err := starter.Write(w.state.Dir, files); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			edits, err = nil, errlist.Join(err, starter.Remove(w.state.Dir, files))
		}
	}()
	edited, err := w.state.Edited(ctx, edits)
	if err == nil {
		err = w.gainsJust(edited, releases)
	}
	if err != nil {
		return nil, fmt.Errorf("nothing was written, since including %s would not simply add the releases: %s; "+
			"run `keelson init --from-cluster` in an empty folder, and copy them from there", path, w.withoutSecrets(err))
	}
	var lockFiles []string
	for _, target := range edited.Targets {
		if slices.ContainsFunc(releases, func(r starter.Release) bool { return r.ID == target.ID }) {
			lockFiles = append(lockFiles, edited.LockFile(target))
		}
	}
	locks, err := w.relock(ctx, edited, lockFiles, nil)
	if err != nil {
		return nil, err
	}
	edits = append(edits, locks...)
	return edits, textfile.Apply(edits)
}

// withoutSecrets gives the text of an error from an edited state, which has no twins to mask it by.
func (w *workspace) withoutSecrets(err error) string {
	if w.state.HasReadSecrets() {
		return "the reason is hidden, since the state is rendered from secrets"
	}
	return err.Error()
}

// gainsJust checks that an edited state has all that the state had, and the releases once each.
func (w *workspace) gainsJust(edited *state.State, releases []starter.Release) error {
	type declaration struct {
		id             model.ID
		chart, version string
	}
	counts := map[declaration]int{}
	count := func(s *state.State, by int) {
		for _, target := range s.All() {
			ref, _, _ := s.Chart(target) // its text and version are set all the same
			counts[declaration{target.ID, ref.Text, ref.Version}] += by
		}
	}
	count(w.state, 1)
	count(edited, -1)
	for _, r := range releases {
		counts[declaration{r.ID, cmp.Or(r.Repository.Name, starter.Unknown) + "/" + r.Chart, r.Version}]++
	}
	var problems []string
	for d, n := range counts {
		if n > 0 {
			problems = append(problems, fmt.Sprintf("the state would lack %s with the chart %s", d.id, d.chart))
		} else if n < 0 {
			problems = append(problems, fmt.Sprintf("the state would gain %s with the chart %s", d.id, d.chart))
		}
	}
	if len(problems) > 0 {
		return errors.New(slices.Max(problems))
	}
	return nil
}
