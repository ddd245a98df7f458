package app

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/state"
)

// Fetched is a target's chart, and the folder that it was unpacked to, if any.
type Fetched struct {
	Target              model.ID
	Chart, Version, Dir string
}

// Fetch brings the selected charts into the cache. With a folder, it unpacks them beneath that as
// NAMESPACE/RELEASE/VERSION/CHART, and with a template, where Helmfile would. It needs no key.
func (a *App) Fetch(ctx context.Context, dir, template string) ([]Fetched, error) {
	w, err := a.openPrepared(ctx, "pull")
	if err == nil {
		err = w.check()
	}
	if err != nil {
		return nil, err
	}
	var digests sync.Map // of the chart in each folder
	return mapTargets(a, installed(w.selected.Targets), func(target *model.Target) (Fetched, error) {
		chart, err := w.chart(ctx, target)
		if err != nil {
			return Fetched{}, err
		}
		fetched := Fetched{Target: target.ID, Chart: chart.Name, Version: chart.Version}
		switch {
		case template != "":
			fetched.Dir, err = w.chartDir(ctx, target, chart.Name, dir, template)
		case dir != "":
			fetched.Dir = filepath.Join(dir, target.ID.Namespace, target.ID.Name, chart.Version, chart.Name)
		}
		if err != nil || fetched.Dir == "" {
			return fetched, err
		}
		digest, taken := digests.LoadOrStore(fetched.Dir, chart.Digest)
		switch {
		case !taken:
			return fetched, unpack(chart, fetched.Dir)
		case digest != chart.Digest:
			return fetched, fmt.Errorf("another chart goes to %s too; "+
				"put {{ .Cluster.Name }} and {{ .Release.Name }} into --output-dir-template", fetched.Dir)
		default:
			return fetched, nil
		}
	})
}

// chartDir follows Helmfile: a local chart goes into the template's folder, and any other into one of its name within that.
func (w *workspace) chartDir(ctx context.Context, target *model.Target, name, dir, template string) (string, error) {
	ref, _, _ := w.state.Chart(target) // the chart has been loaded
	chartName := ref.Text
	if ref.Source != model.ChartRepository || ref.Repository.OCI {
		chartName = name
	}
	if ref.Source == model.ChartLocal {
		chartName, name = filepath.Base(ref.Location), ""
	}
	if ref.Source == model.ChartGit {
		name = ""
	}
	dir, err := w.state.ChartDir(ctx, target, chartName, dir, template)
	if err != nil {
		return "", err
	}
	dir = filepath.Join(dir, name)
	if abs, _ := filepath.Abs(dir); ref.Source == model.ChartLocal && abs == ref.Location {
		return "", fmt.Errorf("%s is the chart's own folder; give another with --output-dir", dir)
	}
	return dir, nil
}

// unpack writes a chart into a folder of any name. Helm would give it the chart's.
func unpack(chart *charts.Chart, dir string) error {
	temporary, err := os.MkdirTemp("", "keelson-chart-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(temporary) }()
	if err := chart.Save(temporary); err != nil {
		return err
	}
	files := os.DirFS(filepath.Join(temporary, chart.Name))
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		return WriteFile(filepath.Join(dir, name), data, false)
	})
}

// Probed is what a repository answered.
type Probed struct{ Name, Answer string }

// Repos asks each of the state's repositories for its index.
func (a *App) Repos(ctx context.Context) ([]Probed, error) {
	w, err := a.openSound(ctx, state.Options{})
	if err != nil {
		return nil, err
	}
	probed, errs := inParallel(w.state.Repositories, func(repository model.Repository) (Probed, error) {
		answer, err := w.charts.with(nil).Probe(ctx, repository)
		if err != nil {
			return Probed{repository.Name, "failed"}, fmt.Errorf("repository %s: %w", repository.Name, err)
		}
		return Probed{repository.Name, answer}, nil
	})
	return probed, errlist.Join(errs...)
}
