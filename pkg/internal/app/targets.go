package app

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
)

// loaders bounds the targets whose files and charts are read at once.
const loaders = 16

// mapTargets calls f for the targets in parallel. It returns the results in the targets' order, and all errors.
func mapTargets[R any](a *App, targets []*model.Target, f func(*model.Target) (R, error)) ([]R, error) {
	results, errs := make([]R, len(targets)), make([]error, len(targets))
	var group errgroup.Group
	group.SetLimit(cmp.Or(a.Concurrency, loaders))
	for i, target := range targets {
		group.Go(func() error {
			results[i], errs[i] = f(target)
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	return results, attribute(targets, errs)
}

// inParallel calls f for all items at once, and returns the results and the errors in the items' order.
func inParallel[T, R any](items []T, f func(T) (R, error)) ([]R, []error) {
	results, errs := make([]R, len(items)), make([]error, len(items))
	var wg sync.WaitGroup
	for i, item := range items {
		wg.Go(func() { results[i], errs[i] = f(item) })
	}
	wg.Wait()
	return results, errs
}

// attribute reports each distinct error once, with the targets that it concerns.
func attribute(targets []*model.Target, errs []error) error {
	var distinct []error
	concerned := map[string][]model.ID{}
	for i, err := range errs {
		for _, err := range errlist.Split(err) {
			if concerned[err.Error()] == nil {
				distinct = append(distinct, err)
			}
			concerned[err.Error()] = append(concerned[err.Error()], targets[i].ID)
		}
	}
	for i, err := range distinct {
		distinct[i] = fmt.Errorf("%s: %w", nameTargets(concerned[err.Error()]), err)
	}
	return errlist.Join(distinct...)
}

// warnEach gives each distinct warning once, with the targets that it concerns.
func (a *App) warnEach(targets []*model.Target, warningsOf func(i int) []string) {
	for _, warning := range attributeWarnings(targets, warningsOf) {
		a.Warn(warning)
	}
}

func attributeWarnings(targets []*model.Target, warningsOf func(i int) []string) (warnings []string) {
	errs := make([]error, len(targets))
	for i := range targets {
		for _, text := range warningsOf(i) {
			errs[i] = errlist.Join(errs[i], errors.New(text))
		}
	}
	for _, warning := range errlist.Split(attribute(targets, errs)) {
		warnings = append(warnings, warning.Error())
	}
	return warnings
}

func nameTargets(ids []model.ID) string {
	if len(ids) == 1 {
		return ids[0].String()
	}
	var releases, clusters []string
	for _, id := range ids {
		if !slices.Contains(releases, id.Release()) {
			releases = append(releases, id.Release())
		}
		if !slices.Contains(clusters, id.Cluster) {
			clusters = append(clusters, id.Cluster)
		}
	}
	few := func(names []string, noun string) string {
		if len(names) > 3 {
			return model.Count(len(names), noun)
		}
		return strings.Join(names, ", ")
	}
	return strings.TrimSuffix(few(releases, "release")+" on "+few(clusters, "cluster"), " on ")
}
