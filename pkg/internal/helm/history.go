package helm

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/values"
)

// What Keelson adds to a record. Helm carries labels over to the revisions that it makes
// and drops annotations, so the revision label tells our records from inherited ones.
const (
	stateLabel            = "keelson.dev/state"
	revisionLabel         = "keelson.dev/revision"
	chartLabel            = "keelson.dev/chart"
	writtenLabel          = "keelson.dev/written"
	jobsPassedLabel       = "keelson.dev/jobs-passed"
	repeatsLabel          = "keelson.dev/repeats"
	valuesReadLabel       = "keelson.dev/values-read"
	clusterAnnotation     = "keelson.dev/cluster"
	secretPathsAnnotation = "keelson.dev/secret-paths"
	hiddenAnnotation      = "keelson.dev/hidden"
	planAnnotation        = "keelson.dev/plan"
	hookChangesAnnotation = "keelson.dev/hook-changes"
)

// valuesReadMark is the value of its label. It names the revision, since an earlier Keelson copies the label to the next.
// Raise its version when package usage learns to find more unread values.
func valuesReadMark(revision int) string { return fmt.Sprintf("v1-%d", revision) }

// Status is a revision's status in Helm's words.
type Status = release.Status

// The statuses that Keelson reads or writes.
const (
	Deployed        = release.StatusDeployed
	Failed          = release.StatusFailed
	Superseded      = release.StatusSuperseded
	Uninstalled     = release.StatusUninstalled
	Uninstalling    = release.StatusUninstalling
	PendingInstall  = release.StatusPendingInstall
	PendingUpgrade  = release.StatusPendingUpgrade
	PendingRollback = release.StatusPendingRollback
)

// Marks are Keelson's labels and annotations on a record.
type Marks struct {
	// State is the name of the state that owns the release, if it has one.
	State   string
	Cluster string
	// ChartDigest is shortened to fit a label.
	ChartDigest string
	// Repeats is set on a revision that has an earlier one's manifest: see Record.Repeated.
	Repeats string
	// ValuesRead is set if the revision's chart was found to read all of its values, so that no later run need look again.
	ValuesRead bool
	// SecretPaths are the values that held secrets, so that a later run can hide them even
	// when they have left the SOPS files.
	SecretPaths []values.Path
	// Hidden is nil unless the release has secrets, or has had some.
	Hidden *Hidden
	// Plan is the ID of the plan under which the revision was written.
	Plan string
	// Stamp is nil on a revision that Keelson did not make, or made before it had stamps.
	Stamp *model.Stamp
	// Hold is the one that is stored on this revision. See History.Hold.
	Hold *model.Hold
}

// Covers reports whether the marks name the same state and cluster as the others, and all their secrets.
func (m Marks) Covers(other Marks) bool {
	return m.State == other.State && m.Cluster == other.Cluster && coversPaths(m.SecretPaths, other.SecretPaths)
}

// ShortDigest fits a chart's digest into a label.
func ShortDigest(digest string) string {
	_, hex, _ := strings.Cut(digest, ":")
	return hex[:min(len(hex), 32)]
}

// Revision is what a record's metadata says, which can be read without its body.
type Revision struct {
	Number  int
	Status  Status
	Created time.Time
	// Ours is set when Keelson wrote or adopted this very revision.
	Ours bool
	// Written is set on a failed revision of ours whose objects were all written: it failed its gate.
	Written bool
	// JobsPassed is set when its gate has seen its Jobs succeed.
	JobsPassed bool
	// Confirmed is the stamp of a commit that has adopted the revision, merged its branch or ended its hold. A revert makes no
	// revision, so without this the commit that it reverts would pass for the newest.
	Confirmed *model.Stamp
	Marks

	meta metav1.ObjectMeta
}

func revisionOf(meta metav1.ObjectMeta) Revision {
	r := Revision{
		Status:  Status(meta.Labels["status"]),
		Created: meta.CreationTimestamp.Time,
		Ours:    meta.Labels[revisionLabel] == meta.Labels["version"],
		Marks:   Marks{State: meta.Labels[stateLabel], Cluster: meta.Annotations[clusterAnnotation]},
		meta:    meta,
	}
	r.Number, _ = strconv.Atoi(meta.Labels["version"]) // a record without one is passed over
	r.Stamp = stampLabels.unpackStamp(meta.Labels, r.Number)
	r.Confirmed = confirmedLabels.unpackStamp(meta.Labels, r.Number)
	r.Hold = unpackHold(r)
	if r.Ours {
		r.Written = r.Status == Failed && meta.Labels[writtenLabel] == "true"
		r.JobsPassed = meta.Labels[jobsPassedLabel] == "true"
		r.ChartDigest = meta.Labels[chartLabel]
		r.Repeats = meta.Labels[repeatsLabel]
		r.ValuesRead = meta.Labels[valuesReadLabel] == valuesReadMark(r.Number)
		r.Plan = meta.Annotations[planAnnotation]
		r.Hidden = decodeHidden(meta.Annotations[hiddenAnnotation])
	}
	_ = json.Unmarshal([]byte(meta.Annotations[secretPathsAnnotation]), &r.SecretPaths) // most records have none
	return r
}

// UID is that of the Secret that holds the revision.
func (r Revision) UID() string { return string(r.meta.UID) }

// Unfinished reports whether a run was writing the revision, or still is.
func (r Revision) Unfinished() bool { return r.Status.IsPending() || r.Status == Uninstalling }

// History is a release's revisions, oldest first.
type History []Revision

// Last returns the newest revision. Its Number is 0 if there is none.
func (h History) Last() Revision {
	if len(h) == 0 {
		return Revision{}
	}
	return h[len(h)-1]
}

// Exists reports whether the release is there, in whatever state.
func (h History) Exists() bool { return len(h) > 0 && h.Last().Status != Uninstalled }

// Applied returns the revisions whose objects may be in the cluster: the last that was
// deployed, if deployed is set, and every failed or unfinished one since.
func (h History) Applied() (revisions History, deployed bool) {
	// Helm marks the failed revision that a rollback replaces as superseded too, so a
	// superseded one counts only where none is deployed.
	for _, status := range []Status{Deployed, Superseded} {
		for i, r := range slices.Backward(h) {
			if r.Status == Superseded && status == Superseded && h.Last().Status == Uninstalling {
				return h[i+1:], true // the revision that is being uninstalled was the deployed one
			}
			if r.Status == status {
				return h[i:], true
			}
			if r.Status == Uninstalled {
				break
			}
		}
	}
	for i, r := range slices.Backward(h) {
		if r.Status == Uninstalled {
			return h[i+1:], false
		}
	}
	return h, false
}

// Store reads and writes the release records of one cluster.
type Store struct {
	client *cluster.Client
	engine *Engine
}

// NewStore returns the store of a cluster.
func NewStore(client *cluster.Client, engine *Engine) *Store {
	return &Store{client, engine}
}

// History lists a release's revisions. A refusal is an error, never "not installed".
func (s *Store) History(ctx context.Context, id model.ID) (History, error) {
	histories, err := s.list(ctx, id.Namespace, labels.Set{"owner": "helm", "name": id.Name}.String())
	if err != nil {
		return nil, fmt.Errorf("read the release's history: %w", err)
	}
	id.Cluster = s.client.Cluster.Name
	return histories[id], nil
}

// Owned returns the releases in a namespace, or in all, that have ever carried the state's name.
func (s *Store) Owned(ctx context.Context, state, namespace string) (map[model.ID]History, error) {
	return s.list(ctx, namespace, labels.Set{"owner": "helm", stateLabel: state}.String())
}

// Installed returns the releases in a namespace, or in all, whoever made them.
func (s *Store) Installed(ctx context.Context, namespace string) (map[model.ID]History, error) {
	histories, err := s.list(ctx, namespace, labels.Set{"owner": "helm"}.String())
	maps.DeleteFunc(histories, func(_ model.ID, history History) bool { return !history.Exists() })
	return histories, err
}

func (s *Store) list(ctx context.Context, namespace, selector string) (map[model.ID]History, error) {
	list, err := s.client.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).
		Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	histories := map[model.ID]History{}
	for _, item := range list.Items {
		if r := revisionOf(item.ObjectMeta); r.Number > 0 {
			id := model.ID{Cluster: s.client.Cluster.Name, Namespace: item.Namespace, Name: item.Labels["name"]}
			histories[id] = append(histories[id], r)
		}
	}
	for _, history := range histories {
		slices.SortFunc(history, func(a, b Revision) int { return a.Number - b.Number })
	}
	return histories, nil
}
