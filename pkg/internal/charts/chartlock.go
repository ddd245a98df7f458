package charts

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
)

// lockedVersions returns, for each dependency, the version in Chart.lock or "".
//
// The two files are compared by meaning. Helm compares a hash, which also covers the
// address that an alias had on the machine that wrote the lock.
func (s *Store) lockedVersions(c *chart.Chart) ([]string, error) {
	wanted := c.Metadata.Dependencies
	versions := make([]string, len(wanted))
	if c.Lock == nil {
		return versions, nil
	}
	stale := "Chart.lock is out of date with Chart.yaml"
	if c.Metadata.APIVersion == chart.APIVersionV1 {
		stale = "requirements.lock is out of date with requirements.yaml"
	}
	unused := slices.Clone(c.Lock.Dependencies)
	for i, dependency := range wanted {
		at := slices.IndexFunc(unused, func(locked *chart.Dependency) bool {
			return locked != nil && locked.Name == dependency.Name && satisfies(locked.Version, dependency.Version) &&
				s.sameRepository(locked.Repository, dependency.Repository)
		})
		if at < 0 {
			return nil, fmt.Errorf("%s: it has no entry for %s %s from that repository", stale, dependency.Name, dependency.Version)
		}
		versions[i] = unused[at].Version
		unused = slices.Delete(unused, at, at+1)
	}
	if len(unused) > 0 {
		return nil, errors.New(stale + ": it has entries that are no longer dependencies")
	}
	return versions, nil
}

func (s *Store) sameRepository(locked, declared string) bool {
	if name, isAlias := aliasOf(declared); isAlias && locked != declared {
		repository, err := s.namedRepository(name)
		if err != nil {
			return true // reported, with its remedy, when the dependency is fetched
		}
		declared = repositoryAddress(repository)
	}
	return strings.TrimRight(printable(locked), "/") == strings.TrimRight(printable(declared), "/")
}
