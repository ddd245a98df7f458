package app

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/branch"
	"github.com/keelson/keelson/pkg/internal/diagnosis"
	"github.com/keelson/keelson/pkg/internal/doctor"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/kubeapi"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/planner"
	"github.com/keelson/keelson/pkg/internal/refs"
	"github.com/keelson/keelson/pkg/internal/secrets"
	"github.com/keelson/keelson/pkg/internal/state"
)

// DoctorOptions are the choices of one examination.
type DoctorOptions struct {
	StuckAfter time.Duration
	// KubeVersion, if set, adds what would break on that version of Kubernetes.
	KubeVersion *kubeapi.Version
}

// Doctor examines the selection. What is wrong with a cluster, a chart or a key is in the
// report; an error means that the state itself cannot be read.
func (a *App) Doctor(ctx context.Context, options DoctorOptions) (*diagnosis.Report, error) {
	settings := *a
	settings.NoCache = true // the rules look at whole records and CRDs
	w, locked, err := settings.openWithoutKeys(ctx)
	if err != nil {
		return nil, err
	}
	narrowed := len(w.Selection.Selectors) > 0 || w.selected.narrowed
	if err := w.check(); err != nil && (narrowed || len(w.selected.Clusters) == 0) {
		return nil, err
	}
	connections, _ := w.connect(ctx, w.selected.Targets, w.searchedClusters(!narrowed)) // each connection has its own error
	// A cluster that is in no environment may be gone for good, and is then no finding.
	connections = filter(connections, func(conn *connection) bool {
		return !slices.Contains(w.selected.Unplaced, conn.cluster) || conn.usable() == nil
	})
	targets, requests := w.loadForDoctor(ctx, len(locked) > 0)

	// A release that a branch has added and claimed is no orphan.
	seeksOrphans := w.state.Name != "" && !narrowed
	var claims []branch.Stored
	claimErrs := make([]error, len(connections))
	if seeksOrphans {
		claims, claimErrs = w.readClaims(ctx, connections)
	}
	share, err := w.divide(ctx, branch.Access{State: w.state}, claims, PlanOptions{})
	if err != nil {
		return nil, err
	}
	f := fleet{header: plan.Header{ID: newPlanID()}, requests: requests, share: share}
	var upgrade *doctor.Upgrade
	if options.KubeVersion != nil {
		upgrade = doctor.NewUpgrade(*options.KubeVersion)
	}
	subjects, _ := inParallel(connections, func(conn *connection) (doctor.Subject, error) {
		own := filter(targets, func(t doctor.Target) bool { return t.Cluster == conn.cluster })
		return w.doctorSubject(ctx, conn, own, f, seeksOrphans, upgrade), nil
	})
	for i, err := range claimErrs {
		subject := &subjects[i]
		subject.Faults = locked
		if err != nil && len(subject.Orphans) > 0 {
			const question = "whether undeclared releases are orphans, or claimed by a branch"
			subject.Notes = append(subject.Notes, diagnosis.Note{Subject: question, Reason: err.Error()})
			subject.Orphans = nil
		}
	}
	found := doctor.Examine(ctx, subjects, doctor.Options{
		File:       a.File,
		StuckAfter: options.StuckAfter,
		Upgrade:    upgrade,
		Narrowed:   narrowed,
		Checker:    w.doctorChecker(ctx),
		Engine:     w.engine,
		Redactor:   w.Redactor,
	})
	return found, context.Cause(ctx)
}

// openWithoutKeys falls back on placeholders where the state's own templates read a SOPS file
// that has no key here, or a store that does not give them a secret. It returns those errors.
func (a *App) openWithoutKeys(ctx context.Context) (w *workspace, locked []error, err error) {
	w, err = a.openSound(ctx, state.Options{})
	locked = filter(errlist.Split(err), func(err error) bool {
		return errors.Is(err, secrets.ErrNoKey) || errors.Is(err, refs.ErrUnavailable)
	})
	if len(locked) == 0 {
		return w, nil, err
	}
	w, keylessErr := a.openSound(ctx, state.Options{Keyless: true})
	if keylessErr != nil {
		return nil, nil, err
	}
	return w, locked, nil
}

// loadForDoctor loads what it can. The requests are those of the targets that can be planned.
func (w *workspace) loadForDoctor(ctx context.Context, placeholders bool) ([]doctor.Target, []planner.Request) {
	// A cached chart would hide a repository that refuses us.
	uncached := *w
	uncached.charts = &stores{options: w.charts.options}
	uncached.charts.options.CacheDir = ""

	var loaded sync.Map
	targets, _ := mapTargets(w.App, w.selected.Targets, func(target *model.Target) (doctor.Target, error) {
		if placeholders { // which must not be sent to a repository as its password
			request, err := w.removal(ctx, target, "")
			return doctor.Target{Target: target, Checker: request.Health, Faults: errlist.Split(err)}, nil
		}
		request, err := uncached.request(ctx, target, w.state.Values)
		t := doctor.Target{Target: target, Checker: request.Health}
		if err == nil {
			loaded.Store(target.ID, request)
			return t, nil
		}
		if target.Installed {
			_, t.ChartErr = uncached.chart(ctx, target)
		}
		t.Cached = t.ChartErr != nil && w.isCached(ctx, target)
		t.Faults = filter(errlist.Split(err), func(err error) bool {
			return t.ChartErr == nil || !strings.Contains(t.ChartErr.Error(), err.Error())
		})
		return t, nil
	})

	var requests []planner.Request
	needs := w.state.Order(w.selected.Targets)
	for _, target := range w.selected.Targets {
		if value, ok := loaded.Load(target.ID); ok {
			request := value.(planner.Request)
			request.Needs = needs[target.ID]
			requests = append(requests, request)
		}
	}
	return targets, withAllNeeds(requests)
}

func (w *workspace) isCached(ctx context.Context, target *model.Target) bool {
	ref, _, err := w.state.Chart(target)
	if err == nil {
		_, err = w.storeOf(target).Get(ctx, ref)
	}
	return err == nil
}

// withAllNeeds drops the requests that need one which is not among them. Without the CRDs and
// namespaces of what it needs, a target's plan would fail for no fault of its own.
func withAllNeeds(requests []planner.Request) []planner.Request {
	for {
		present := map[model.ID]bool{}
		for _, request := range requests {
			present[request.Target.ID] = true
		}
		requests = filter(requests, func(request planner.Request) bool {
			return !slices.ContainsFunc(request.Needs, func(need model.ID) bool { return !present[need] })
		})
		if len(requests) == len(present) {
			return requests
		}
	}
}

// doctorChecker has the state's bundles, else those that are shipped. It is nil if they are broken.
func (w *workspace) doctorChecker(ctx context.Context) *health.Checker {
	loaded, err := w.loadChecks(ctx, orShipped(w.state.Bundles))
	if err != nil {
		return nil
	}
	return loaded.checker
}

func (w *workspace) doctorSubject(
	ctx context.Context, conn *connection, targets []doctor.Target, f fleet, seeksOrphans bool, upgrade *doctor.Upgrade,
) doctor.Subject {
	name := conn.cluster.Name
	subject := doctor.Subject{Cluster: conn.cluster, Client: conn.client, Targets: targets, Shared: branch.IsShared(w.state, name)}
	if conn.client == nil {
		subject.OpenErr = conn.wait()
	} else {
		subject.ConnectErr = conn.wait()
	}
	if conn.usable() != nil {
		return subject
	}

	part, _ := w.planCluster(ctx, conn, f, seeksOrphans) // it fails only in a prune
	outlooks := make([]planner.Outlook, len(part.releases))
	if upgrade != nil {
		outlooks = part.Foresee(ctx, part.releases, upgrade.APIs(conn.client.APIs()))
	}
	var unplanned []string
	for i, t := range targets {
		if j := slices.IndexFunc(part.releases, func(release *planner.Release) bool { return release.Target.ID == t.ID }); j >= 0 {
			targets[i].Step, targets[i].Outlook = part.releases[j], outlooks[j]
		} else {
			unplanned = append(unplanned, t.ID.Release())
		}
	}
	if len(unplanned) > 0 {
		subject.Notes = append(subject.Notes, diagnosis.Note{
			Subject: "whether apply could plan " + strings.Join(unplanned, ", "),
			Reason:  "a chart or values are not at hand, so only what is installed was examined",
		})
	}
	for _, id := range part.orphans {
		subject.Orphans = append(subject.Orphans, w.state.Orphan(id))
	}
	for _, warning := range part.warnings {
		reason := strings.TrimPrefix(warning, "cluster "+name+": ")
		subject.Notes = append(subject.Notes, diagnosis.Note{Subject: "all that a plan shows", Reason: reason})
	}
	return subject
}
