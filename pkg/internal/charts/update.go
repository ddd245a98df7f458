package charts

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"

	"github.com/keelson/keelson/pkg/internal/atomicfile"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

const parallelUpdates = 8

// LockChange is what UpdateLock did to one entry. From is empty for an entry that was
// added and To for one that was dropped; they are equal for one that stays.
type LockChange struct {
	// Chart is the chart's address, followed by its range if it has one.
	Chart    string
	From, To string
}

// lockJob is the making of one entry.
type lockJob struct {
	ref     model.ChartRef
	req     request
	refresh bool
	// version, if set, is the one in the range to lock, in place of the newest.
	version string
	// keyrings are those of the releases that share the entry. Each must vouch for the archive.
	keyrings []*keyring
	// old is the position of the previous entry, or -1.
	old   int
	entry lockEntry
	err   error
}

// UpdateLock makes the file at path lock exactly the charts in all. Those in refresh,
// and those with no entry, are resolved anew. Local charts have no entry, but their
// dependencies are fetched. After an error the file is as it was.
func (s *Store) UpdateLock(ctx context.Context, path string, all, refresh []model.ChartRef) ([]LockChange, error) {
	newest := map[model.ChartRef]string{}
	for _, ref := range refresh {
		newest[ref] = ""
	}
	text, changes, err := s.Relock(ctx, path, all, newest)
	if err != nil || text == nil {
		return changes, err
	}
	if err := atomicfile.Update(path, text, 0o644); err != nil {
		return nil, fmt.Errorf("%s cannot be written, and is as it was: %w; make room, or check the permissions of its folder",
			textfile.Display(path), innermost(err))
	}
	return changes, nil
}

// Relock returns the text that UpdateLock would write, or nil if the file is to stay as it is. Refresh has the
// version to lock a chart at, which is empty for the newest in its range.
func (s *Store) Relock(
	ctx context.Context, path string, all []model.ChartRef, refresh map[model.ChartRef]string,
) (text []byte, changes []LockChange, err error) {
	old, err := ReadLock(path)
	if err != nil {
		return nil, nil, err
	}
	existed := old != nil
	if !existed {
		old = &Lock{format: lockFormat}
	}
	var problems errlist.List
	jobs := s.lockJobs(old, all, refresh, &problems)

	var group errgroup.Group
	group.SetLimit(parallelUpdates)
	for _, job := range jobs {
		group.Go(func() error {
			job.entry, job.err = s.lockEntry(ctx, old, job)
			return nil
		})
	}
	localErrors := make([]error, len(all))
	for i, ref := range all {
		if !ref.Lockable() {
			group.Go(func() error {
				_, localErrors[i] = s.Get(ctx, ref)
				return nil
			})
		}
	}
	_ = group.Wait() // errors are kept by position, so that their order is stable
	for _, job := range jobs {
		if job.err != nil {
			problems.Add(chartError(job.ref, job.err))
		}
	}
	problems.Add(localErrors...)
	if problems.Len() > 0 {
		return nil, nil, problems.Err()
	}

	// Helmfile takes the first entry of a name that fits, so the newest must lead.
	slices.SortFunc(jobs, func(a, b *lockJob) int {
		x, y := a.entry, b.entry
		return cmp.Or(cmp.Compare(x.Name, y.Name), newestFirst(x.Version, y.Version),
			cmp.Compare(x.Repository, y.Repository), cmp.Compare(x.Constraint, y.Constraint))
	})
	if existed || len(jobs) > 0 {
		text, err = encodeLock(old, jobs)
	}
	return text, lockChanges(old, jobs), err
}

// lockJobs returns one job for each entry, however many releases share it.
func (s *Store) lockJobs(old *Lock, all []model.ChartRef, refresh map[model.ChartRef]string, problems *errlist.List) []*lockJob {
	var jobs []*lockJob
	byKey := map[lockKey]*lockJob{}
	for _, ref := range all {
		if !ref.Lockable() {
			continue
		}
		req, err := newRequest(ref, s.options.Repositories)
		ring, keyringErr := s.keyringFor(ref.Verification, s.repositoryOf(ref))
		if err := cmp.Or(err, keyringErr); err != nil {
			problems.Add(chartError(ref, err))
			continue
		}
		job := byKey[req.lockKey()]
		if job == nil {
			job = &lockJob{ref: ref, req: req, old: old.index(ref, req)}
			byKey[req.lockKey()] = job
			jobs = append(jobs, job)
		}
		if ring != nil && !slices.Contains(job.keyrings, ring) {
			job.keyrings = append(job.keyrings, ring)
		}
	}
	for ref, version := range refresh {
		if req, err := newRequest(ref, nil); err == nil && ref.Lockable() && byKey[req.lockKey()] != nil {
			byKey[req.lockKey()].refresh = true
			byKey[req.lockKey()].version = version
		}
	}
	return jobs
}

func (s *Store) lockEntry(ctx context.Context, old *Lock, job *lockJob) (lockEntry, error) {
	var previous lockEntry
	if job.old >= 0 {
		previous = old.entries[job.old]
	}
	req := job.req
	req.locked = job.version
	if !job.refresh {
		if previous.Digest != "" {
			return previous, nil
		}
		// An entry of Helmfile's keeps its version and gains a digest.
		req.locked = previous.Version
	}
	req.fresh = true
	c, version, err := s.fetch(ctx, req)
	if err != nil {
		return lockEntry{}, err
	}
	for _, ring := range job.keyrings {
		req.keyring = ring
		if _, _, err := s.fetch(ctx, req); err != nil {
			return lockEntry{}, err
		}
	}
	if s.options.Mirror != "" && req.name != "" {
		s.warn("KEELSON_CHART_MIRROR is set, so the digests in the lock file are the mirror's; " +
			"a run without the mirror fails unless its archives are exact copies")
	}
	if previous.Digest != "" && previous.Version == version && previous.Digest != c.Digest {
		s.warn("chart %s: version %s has changed since it was locked, from %s to %s", label(job.ref), version, previous.Digest, c.Digest)
	}
	key := req.lockKey()
	return lockEntry{
		Name: cmp.Or(key.name, c.Name), Repository: key.repository, Constraint: key.constraint, Version: version, Digest: c.Digest,
	}, nil
}

func encodeLock(old *Lock, jobs []*lockJob) ([]byte, error) {
	file := struct {
		Format       int         `yaml:"lockVersion"`
		Dependencies []lockEntry `yaml:"dependencies"`
	}{Format: lockFormat}
	for _, job := range jobs {
		file.Dependencies = append(file.Dependencies, job.entry)
	}
	if old.format == lockFormat && slices.Equal(old.entries, file.Dependencies) {
		return nil, nil
	}
	text := bytes.NewBufferString("# Written by `keelson deps`.\n")
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	err := cmp.Or(encoder.Encode(file), encoder.Close())
	return text.Bytes(), err
}

func lockChanges(old *Lock, jobs []*lockJob) []LockChange {
	var changes []LockChange
	used := map[int]bool{}
	for _, job := range jobs {
		change := LockChange{Chart: job.entry.describe(lockFormat), To: job.entry.Version}
		if job.old >= 0 {
			change.From = old.entries[job.old].Version
			used[job.old] = true
		}
		changes = append(changes, change)
	}
	for i, entry := range old.entries {
		if !used[i] {
			changes = append(changes, LockChange{Chart: entry.describe(old.format), From: entry.Version})
		}
	}
	slices.SortStableFunc(changes, func(a, b LockChange) int { return cmp.Compare(a.Chart, b.Chart) })
	return changes
}

func (e lockEntry) describe(format int) string {
	text := printable(e.Repository)
	if e.Constraint != "" || format == 0 {
		text += "/" + e.Name
	}
	if e.Constraint != "" && e.Constraint != anyRelease && !isExact(e.Constraint) {
		text += " " + e.Constraint
	}
	return text
}
