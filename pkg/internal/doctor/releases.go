package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson/keelson/pkg/internal/argocd"
	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/planner"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/values"
)

// renewalWait is well over the time between two renewals of a Lease.
const renewalWait = 5 * time.Second

// release is a target as the cluster has it. It is read from Helm's records and not from the
// plan, so that it can be examined without its chart and without a key.
type release struct {
	Target
	// absent is set when it is known not to be installed.
	absent  bool
	history helm.History
	last    helm.Revision
	// applied has the revisions whose objects may be in the cluster, newest first. unread is why some may be missing.
	applied []*helm.Record
	unread  error
	// description is what the last revision says of itself.
	description string
	lease       *lease
	objects     []*object
	// secrets hides the secret values and the Secrets' data of this release.
	secrets *redact.Redactor
}

// lease is a release's Lease. It is alive if its run still renews it.
type lease struct {
	ref     model.Ref
	holder  string
	renewed time.Time
	alive   bool
}

func (r *release) beingWritten() bool { return r.lease != nil && r.lease.alive }

func (r *release) mask(text string) string {
	if r.Step != nil {
		text = r.Step.Mask(text)
	}
	return r.secrets.Text(text)
}

func (s *snapshot) gatherReleases(ctx context.Context) {
	store := helm.NewStore(s.Client, s.options.Engine)
	for _, target := range s.Targets {
		r := &release{Target: target, secrets: redact.New()}
		r.secrets.Public(r.ID.Cluster, r.ID.Namespace, r.ID.Name)
		s.releases = append(s.releases, r)
	}
	parallel(s.releases, func(r *release) {
		r.unread = s.gatherRelease(ctx, store, r)
		if r.unread != nil {
			s.noteFailedRead("the records of "+r.String(), r.unread)
		}
	})
	var absent []string
	for _, r := range s.releases {
		if r.absent && r.Installed {
			absent = append(absent, r.ID.Namespace+"/"+r.ID.Name)
		}
	}
	if len(absent) > 0 {
		s.note("the objects of "+strings.Join(absent, ", "), "not installed yet")
	}
	s.gatherNamespaces(ctx)
}

func (s *snapshot) gatherRelease(ctx context.Context, store *helm.Store, r *release) error {
	// The Lease is read on both sides of the history, so that a run that starts or ends in
	// between is not taken for a dead one.
	r.lease = s.readLease(ctx, r.ID)
	history, err := store.History(ctx, r.ID)
	if err != nil {
		return err
	}
	if !history.Exists() {
		r.absent = true
		return nil
	}
	r.history = history
	r.last = history.Last()
	if r.last.Unfinished() && r.lease == nil {
		r.lease = s.readLease(ctx, r.ID)
	}
	if r.beingWritten() {
		s.note("how "+r.String()+" ends up", "it is being written by "+r.lease.holder)
	} else if s.mayBeWrittenByOthers(r) {
		reason := fmt.Sprintf("revision %d is %s, and another tool may still be writing it", r.last.Number, r.last.Status)
		s.note("how "+r.String()+" ends up", reason)
	}
	// One more revision is read, since objects that were deleted after it may still exist.
	applied, _ := history.Applied()
	var records []*helm.Record
	for _, revision := range slices.Backward(history[max(0, len(history)-len(applied)-1):]) {
		record, err := store.Read(ctx, revision)
		if err != nil {
			return err
		}
		r.learn(record)
		records = append(records, record)
		r.applied = records[:min(len(records), len(applied))]
	}
	s.gatherObjects(ctx, r, records, len(applied))
	r.description = withoutLogs(r.mask(records[0].Description()))
	return nil
}

func (r *release) learn(record *helm.Record) {
	for _, path := range record.SecretPaths {
		leaf, _ := path.Get(record.Values)
		if text, ok := values.Text(leaf); ok {
			r.secrets.Add(text)
		}
	}
	r.secrets.Add(planner.HiddenTexts(record)...)
	for _, o := range record.Objects {
		r.secrets.Public(o.Ref.Name)
		r.secrets.Add(diff.SecretValues(o.Body)...)
	}
}

// readLease watches a Lease that looks expired for a moment, because its holder's clock may be behind ours.
func (s *snapshot) readLease(ctx context.Context, id model.ID) *lease {
	ref := model.Ref{APIVersion: "coordination.k8s.io/v1", Kind: "Lease", Namespace: id.Namespace, Name: cluster.LeaseName(id.Name)}
	l := &lease{ref: ref}
	for version := ""; ; {
		live, err := s.Client.Leases.Leases(id.Namespace).Get(ctx, l.ref.Name, metav1.GetOptions{})
		if err != nil {
			if !apierrors.IsNotFound(err) {
				s.noteFailedRead("Leases in the namespace "+id.Namespace, err)
			}
			return nil
		}
		if live.ResourceVersion == version {
			return l
		}
		l.holder = *cmp.Or(live.Spec.HolderIdentity, new("nobody"))
		l.renewed = cmp.Or(live.Spec.RenewTime, new(metav1.MicroTime(live.CreationTimestamp))).Time
		lasts := time.Duration(*cmp.Or(live.Spec.LeaseDurationSeconds, new(int32))) * time.Second
		l.alive = version != "" || time.Since(l.renewed) < lasts
		if l.alive {
			return l
		}
		version = live.ResourceVersion
		select {
		case <-ctx.Done():
		case <-time.After(renewalWait):
		}
	}
}

// gatherNamespaces adds each namespace that is being deleted to the first release in it.
func (s *snapshot) gatherNamespaces(ctx context.Context) {
	first := map[string]*release{}
	for _, r := range slices.Backward(s.releases) {
		first[r.ID.Namespace] = r
	}
	for _, r := range s.releases {
		for _, o := range r.objects {
			if o.ref.Is("", "Namespace") {
				delete(first, o.ref.Name)
			}
		}
	}
	parallel(slices.Collect(maps.Values(first)), func(r *release) {
		o := &object{release: r, ref: model.Ref{APIVersion: "v1", Kind: "Namespace", Name: r.ID.Namespace}, former: true}
		var err error
		o.live, err = s.Client.Get(ctx, o.ref)
		if err != nil {
			s.noteFailedRead("the releases' Namespace objects", err)
		} else if o.deleted() != nil {
			r.objects = append(r.objects, o)
		}
	})
}

func (s *snapshot) installsArgoCD() bool {
	isConfig := func(o *object) bool { return o.ref.Is("", "ConfigMap") && o.ref.Name == argocd.ConfigMapName }
	return slices.ContainsFunc(s.releases, func(r *release) bool {
		return r.Options.ArgoCD != nil || slices.ContainsFunc(r.objects, isConfig)
	})
}
