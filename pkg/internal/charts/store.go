// Package charts turns a release's chart, as declared, into a loaded Helm chart: from a
// repository, a registry, a URL or the disk, through a shared cache and the lock file.
package charts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/keelson/keelson/pkg/internal/gitsource"
	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/model"
)

// Options configure a Store.
type Options struct {
	// CacheDir is the root of Keelson's cache. When it is empty nothing is kept.
	CacheDir string
	// Mirror is the address of a Helm repository that stands in for all repositories
	// and registries. It may carry user:password@.
	Mirror string
	// Repositories are the state's. They give names to local charts' dependencies, and
	// credentials and TLS settings to any address that lies under one of them.
	Repositories []model.Repository
	// Added returns more repositories for a dependency to name. It may be nil.
	Added func() []model.Repository
	Git   *gitsource.Cache
	// Lock, Warn and Log may be nil. Warn is told each warning once, one at a time.
	Lock *Lock
	Warn func(string)
	Log  *slog.Logger
}

// Store gets charts for one run. It is safe for concurrent use. Each outcome is
// remembered, an error too, so the contexts that it is given should be the whole run's.
type Store struct {
	options  Options
	cache    cache
	timeouts timeouts

	warnMu sync.Mutex
	warned map[string]bool

	charts       memo.Map[model.ChartRef, *Chart]
	outlines     memo.Map[model.ChartRef, *Chart]
	folders      memo.Map[folder, *Chart]
	archives     memo.Map[string, *Chart] // by digest
	downloads    memo.Map[item, *Chart]
	provenances  memo.Map[item, []byte]
	keyrings     memo.Map[string, *keyring] // by path
	indexes      memo.Map[origin, *index]
	tags         memo.Map[item, []string]
	manifests    memo.Map[item, offer]
	deprecations memo.Map[item, bool]
	transports   memo.Map[tlsSettings, http.RoundTripper]
	registries   memo.Map[registryKey, *auth.Client]
}

// NewStore returns a store. It does no I/O.
func NewStore(options Options) *Store {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	return &Store{
		options: options,
		cache:   cache{root: options.CacheDir},
		timeouts: timeouts{
			silence:     25 * time.Second,
			stall:       10 * time.Second,
			backoff:     250 * time.Millisecond,
			longestWait: 30 * time.Second,
		},
		warned: map[string]bool{},
	}
}

// Get returns the chart with its dependencies, ready to be installed.
func (s *Store) Get(ctx context.Context, ref model.ChartRef) (*Chart, error) {
	return s.charts.Do(ref, func() (*Chart, error) {
		c, err := s.get(ctx, ref)
		if err == nil {
			err = s.checkInstallable(c, ref)
		}
		if err != nil {
			return nil, chartError(ref, err)
		}
		return c, nil
	})
}

func (s *Store) get(ctx context.Context, ref model.ChartRef) (*Chart, error) {
	if ref.Source == model.ChartLocal {
		return s.local(ctx, ref, "")
	}
	if ref.Source == model.ChartGit {
		return s.fromGit(ctx, ref)
	}
	req, err := s.lockedRequest(ref)
	if err != nil {
		return nil, err
	}
	c, _, err := s.fetch(ctx, req)
	return c, err
}

// lockedRequest returns the request for a remote chart, with its keyring and what the lock demands.
func (s *Store) lockedRequest(ref model.ChartRef) (request, error) {
	req, err := newRequest(ref, s.options.Repositories)
	if err != nil {
		return req, err
	}
	req.keyring, err = s.keyringFor(ref.Verification, s.repositoryOf(ref))
	if err != nil {
		return req, err
	}
	entry, err := s.options.Lock.find(ref, req)
	req.locked = entry.Version
	req.digest = entry.Digest
	return req, err
}

// repositoryOf returns the repository that a chart is named in or whose address it lies under, or the zero value.
func (s *Store) repositoryOf(ref model.ChartRef) model.Repository {
	if ref.Source != model.ChartOCI && ref.Source != model.ChartURL {
		return ref.Repository
	}
	address := ref.Location
	if folder, req, err := splitReference(address, ""); ref.Source == model.ChartOCI && err == nil {
		address = folder + "/" + req.name
	}
	return enclosing(address, s.options.Repositories)
}

// checkInstallable makes the checks that Helm leaves to its command line. Without them
// a missing subchart renders as nothing, and an upgrade deletes its objects.
func (s *Store) checkInstallable(c *Chart, ref model.ChartRef) error {
	if c.loaded.Metadata.Type == "library" {
		return errors.New("it is a library chart, which cannot be installed; use a chart that depends on it")
	}
	if missing := missingDependencies(c.loaded); missing != "" {
		remedy := "it was packaged without them, so use another version or tell its publisher"
		if ref.Source == model.ChartLocal && ref.SkipDeps {
			remedy = "run `helm dependency build` on it, or remove skipDeps"
		}
		return fmt.Errorf("dependencies are missing from its charts/ folder: %s; %s", missing, remedy)
	}
	// Helm installs a chart whose subcharts are incomplete, and published ones rely on that.
	for sub := range descendants(c.loaded) {
		if missing := missingDependencies(sub); missing != "" {
			s.warn("chart %s: subchart %s lacks its dependencies %s, which render as nothing", label(ref), sub.Name(), missing)
		}
	}
	return nil
}

func (s *Store) warn(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	s.warnMu.Lock()
	defer s.warnMu.Unlock()
	if s.options.Warn != nil && !s.warned[text] {
		s.warned[text] = true
		s.options.Warn(text)
	}
}

func chartError(ref model.ChartRef, err error) error {
	return fmt.Errorf("chart %s: %w", label(ref), err)
}

// label names a chart in a message.
func label(ref model.ChartRef) string {
	text := cmp.Or(ref.Text, ref.Location)
	if address, ok := gitsource.Parse(text); ok {
		return address.String()
	}
	if ref.Source == model.ChartURL || ref.Source == model.ChartOCI {
		return printable(text)
	}
	return text
}
