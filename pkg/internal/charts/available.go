package charts

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/keelson/keelson/pkg/internal/gitsource"
	"github.com/keelson/keelson/pkg/internal/model"
)

// Wish is what a release asks of a repository or a registry, however the state spelt it.
type Wish struct {
	// Label is the chart as a message names it, and Address tells it from any other. Neither has credentials.
	Label, Address string
	Name           string
	// Constraint is a version or a range.
	Constraint string
	// Fixed says why the chart has no versions to choose among. It is empty if it has.
	Fixed string
}

// WishOf reads a reference. It makes no request.
func WishOf(ref model.ChartRef) (Wish, error) {
	wish := Wish{Label: label(ref)}
	wish.Fixed = map[model.ChartSource]string{
		model.ChartLocal: "it is a local chart",
		model.ChartGit:   "it comes from git",
		model.ChartURL:   "it is given by the address of its archive",
	}[ref.Source]
	if wish.Fixed != "" {
		return wish, nil
	}
	req, err := newRequest(ref, nil)
	if err != nil {
		return wish, chartError(ref, err)
	}
	wish.Address, wish.Name, wish.Constraint = req.origin.address()+"/"+req.name, req.name, req.constraint
	if req.manifest != "" {
		wish.Fixed = "it is pinned by a digest"
	} else if !req.isRange() {
		wish.Fixed = "it follows the tag " + req.constraint
	}
	return wish, nil
}

// Available is what a repository or a registry has of one chart.
type Available struct {
	// Versions are spelt as their origin does, newest first.
	Versions []string
	// Resolved is the version that the reference stands for without a lock. It is empty if none fits.
	Resolved string
	// Deprecated is what the newest version says of the chart, as in Helm.
	Deprecated bool
}

// Available lists the versions of a chart whose wish is not fixed. It downloads no archive.
func (s *Store) Available(ctx context.Context, ref model.ChartRef) (found Available, err error) {
	req, err := newRequest(ref, s.options.Repositories)
	if err == nil {
		req, err = s.throughMirror(req)
	}
	if err == nil {
		found.Versions, err = s.versions(ctx, req)
	}
	if err != nil {
		return found, chartError(ref, err)
	}
	found.Resolved, _ = pick(found.Versions, req.constraint, req.origin) // a version that was withdrawn has successors all the same
	newest, err := pick(found.Versions, anyRelease, req.origin)
	if err != nil {
		newest = found.Versions[0]
	}
	found.Deprecated, err = s.deprecated(ctx, req, newest)
	if err != nil {
		s.warn("chart %s: whether it is deprecated is unknown: %v", label(ref), err)
	}
	return found, nil
}

// versions returns at least one version, newest first.
func (s *Store) versions(ctx context.Context, req request) (versions []string, err error) {
	if req.origin.isRegistry() {
		versions, err = s.versionsInRegistry(ctx, req)
	} else {
		versions, err = s.versionsInIndex(ctx, req)
	}
	if err == nil && len(versions) == 0 {
		err = noChartError{fmt.Errorf("%s has no version of it; check the chart's name", req.origin)}
	}
	slices.SortFunc(versions, newestFirst)
	return slices.Compact(versions), err
}

func (s *Store) versionsInIndex(ctx context.Context, req request) (versions []string, err error) {
	entries, err := s.indexEntries(ctx, req)
	for _, entry := range entries {
		if _, err := semver.NewVersion(entry.Version); err == nil {
			versions = append(versions, entry.Version)
		}
	}
	return versions, err
}

func (s *Store) versionsInRegistry(ctx context.Context, req request) (versions []string, err error) {
	repository, err := s.registryRepository(req)
	if err != nil {
		return nil, err
	}
	tags, err := s.listTags(ctx, repository, req)
	for _, tag := range tags {
		if version := tagVersion(tag); isExact(version) {
			versions = append(versions, version)
		}
	}
	return versions, err
}

func (s *Store) deprecated(ctx context.Context, req request, version string) (bool, error) {
	req.constraint = version
	if !req.origin.isRegistry() {
		entry, err := s.findInIndex(ctx, req)
		return entry.Deprecated == true, err
	}
	return s.deprecations.Do(item{req.origin, req.name, version}, func() (bool, error) {
		found, err := s.resolveInRegistry(ctx, req)
		if err != nil {
			return false, err
		}
		data, err := found.metadata(ctx)
		if err != nil {
			return false, err
		}
		var metadata struct{ Deprecated bool }
		if json.Unmarshal(data, &metadata) != nil {
			return false, fmt.Errorf("the metadata of version %s cannot be read", version)
		}
		return metadata.Deprecated, nil
	})
}

// Offering returns those of the state's repositories that have a version of a chart. Of those that have the same
// archive it returns the first. A mirror answers for all of them alike, so with one it returns none. A repository
// that cannot be read gives a warning.
func (s *Store) Offering(ctx context.Context, chart, version string) (offering []model.Repository) {
	if s.options.Mirror != "" {
		return nil
	}
	var archives []string
	for _, repository := range s.options.Repositories {
		if gitsource.Is(repository.URL) {
			continue
		}
		archive, err := s.archiveIn(ctx, repository, chart, version)
		_, absent := errors.AsType[noChartError](err)
		if err != nil && !absent && !errors.Is(err, errNotInRegistry) {
			s.warn("repository %s was not searched for the chart %s: %v", repository.Name, chart, err)
		}
		if err == nil && archive != "" && !slices.Contains(archives, archive) {
			archives, offering = append(archives, archive), append(offering, repository)
		}
	}
	return offering
}

// archiveIn returns a text that tells one archive from another, or none if the repository lacks the version.
func (s *Store) archiveIn(ctx context.Context, repository model.Repository, chart, version string) (string, error) {
	req, err := newRequest(model.ChartRef{Source: model.ChartRepository, Repository: repository, Location: chart, Version: version}, nil)
	if err != nil {
		return "", err
	}
	versions, err := s.versions(ctx, req)
	if err != nil || !slices.Contains(versions, version) {
		return "", err
	}
	found, err := s.resolve(ctx, req)
	return cmp.Or(found.digest, req.origin.address()), err
}

// AtVersion returns the reference to another version of a chart, whose tag may be a part of its address.
func AtVersion(ref model.ChartRef, version string) model.ChartRef {
	name := strings.LastIndex(ref.Location, "/") + 1
	if tag := strings.Index(ref.Location[name:], ":"); tag >= 0 {
		ref.Location = ref.Location[:name+tag]
	}
	ref.Version = version
	return ref
}
