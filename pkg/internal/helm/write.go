package helm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	helmtime "helm.sh/helm/v3/pkg/time"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/model"
)

// recordTimeout bounds each request that writes a record, which a signal does not cancel: half of one
// would leave the release pending.
const recordTimeout = 30 * time.Second

func recordName(id model.ID, revision int) string {
	return fmt.Sprintf("sh.helm.release.v1.%s.v%d", id.Name, revision)
}

// Create stores the record as the revision after the history's last. The Secret's name is
// what keeps two writers, Helm among them, from making the same revision.
func (s *Store) Create(ctx context.Context, id model.ID, r *Record, history History, previous *Record, marks Marks, status Status) error {
	number := history.Last().Number + 1
	now := helmtime.Now()
	r.info.FirstDeployed, r.info.LastDeployed = now, now
	if previous != nil {
		r.info.FirstDeployed = previous.info.FirstDeployed
	}
	r.meta = metav1.ObjectMeta{
		Name:      recordName(id, number),
		Namespace: id.Namespace,
		// Labels that users gave the release with `helm --labels` are carried over, as Helm does.
		Labels:      withoutOwnHistory(history.Last().meta.Labels),
		Annotations: map[string]string{},
	}
	if marks.Stamp != nil {
		stamp := *marks.Stamp
		stamp.Time = now.Time
		stamp.Chart = r.Chart()
		maps.Copy(r.meta.Labels, stampLabels.packStamp(&stamp, number))
	}
	maps.Copy(r.meta.Labels, packHold(marks.Hold, number))
	maps.Copy(r.meta.Labels, map[string]string{
		"name":      id.Name,
		"owner":     "helm",
		"version":   strconv.Itoa(number),
		"createdAt": strconv.FormatInt(now.Unix(), 10),
	})
	labels, annotations := marks.metadata(number)
	setOrRemove(r.meta.Labels, labels)
	setOrRemove(r.meta.Annotations, annotations)
	if err := errors.Join(r.body.set("name", id.Name), r.body.set("namespace", id.Namespace), r.body.set("version", number)); err != nil {
		return err
	}
	err := s.write(ctx, r, status, "Keelson is writing this revision")
	if apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("someone else has just made revision %d; look at the diff again", number)
	}
	return err
}

// metadata gives nil for what is to be absent.
func (m Marks) metadata(revision int) (labels, annotations map[string]*string) {
	optional := func(value string) *string {
		if value == "" {
			return nil
		}
		return &value
	}
	labels = map[string]*string{
		stateLabel:    optional(m.State),
		chartLabel:    optional(m.ChartDigest),
		repeatsLabel:  optional(m.Repeats),
		revisionLabel: optional(strconv.Itoa(revision)),
	}
	labels[valuesReadLabel] = nil
	if m.ValuesRead {
		labels[valuesReadLabel] = new(valuesReadMark(revision))
	}
	annotations = map[string]*string{
		clusterAnnotation:     optional(m.Cluster),
		secretPathsAnnotation: optional(encodePaths(m.SecretPaths)),
		hiddenAnnotation:      optional(m.Hidden.encode()),
		planAnnotation:        optional(m.Plan),
	}
	return labels, annotations
}

func setOrRemove(into map[string]string, changes map[string]*string) {
	for key, value := range changes {
		delete(into, key)
		if value != nil {
			into[key] = *value
		}
	}
}

// SetStatus rewrites a record, unless someone else has done so since it was read. An empty
// description keeps the one that is there.
func (s *Store) SetStatus(ctx context.Context, r *Record, status Status, description string) error {
	r.meta.Labels = maps.Clone(r.meta.Labels)
	r.meta.Labels["modifiedAt"] = strconv.FormatInt(time.Now().Unix(), 10)
	description = cmp.Or(description, r.info.Description)
	err := s.write(ctx, r, status, description)
	for try := 1; try < maxTouches && apierrors.IsConflict(err) && s.catchUp(ctx, r); try++ {
		err = s.write(ctx, r, status, description)
	}
	if err != nil {
		return fmt.Errorf("record revision %d as %s: %w", r.Number, status, err)
	}
	return nil
}

// maxTouches bounds the attempts to rewrite a record whose metadata a controller keeps changing.
const maxTouches = 5

// catchUp takes on the Secret's newer metadata, if nothing but that has changed, as when a
// backup tool has labelled it.
func (s *Store) catchUp(ctx context.Context, r *Record) bool {
	ctx = cluster.WithPatience(context.WithoutCancel(ctx), recordTimeout)
	secret, err := s.client.Core.Secrets(r.meta.Namespace).Get(ctx, r.meta.Name, metav1.GetOptions{})
	if err != nil || secret.UID != r.meta.UID || digestOfRecord(secret) != r.stored {
		return false
	}
	labels := maps.Collect(maps.All(secret.Labels))
	delete(labels, writtenLabel)
	for label, value := range r.meta.Labels {
		if !isPatched(label) {
			labels[label] = value
		}
	}
	annotations := maps.Collect(maps.All(secret.Annotations))
	maps.Copy(annotations, r.meta.Annotations)
	r.meta = secret.ObjectMeta
	r.meta.Labels = labels
	r.meta.Annotations = annotations
	return true
}

// MarkWritten says, with the record's next write, whether all of its objects are in the
// cluster and only the gate is left.
func (r *Record) MarkWritten(written bool) {
	r.meta.Labels = maps.Clone(r.meta.Labels)
	delete(r.meta.Labels, writtenLabel)
	if written {
		r.meta.Labels[writtenLabel] = "true"
	}
}

// MarkJobsPassed says, with the record's next write, that the gate has seen its Jobs succeed.
func (r *Record) MarkJobsPassed() {
	r.meta.Labels = maps.Clone(r.meta.Labels)
	r.meta.Labels[jobsPassedLabel] = "true"
}

// maxDescription keeps a long error from pushing the record over its limit.
const maxDescription = 1500

func (s *Store) write(ctx context.Context, r *Record, status Status, description string) error {
	r.info.Status, r.info.Description = status, description[:min(len(description), maxDescription)]
	r.meta.Labels["status"] = status.String()
	if err := r.storeStatus(); err != nil {
		return err
	}
	encoded, err := r.body.encode(0)
	if err != nil {
		return err
	}
	ctx = cluster.WithPatience(context.WithoutCancel(ctx), recordTimeout)
	secrets := s.client.Core.Secrets(r.meta.Namespace)
	secret := &corev1.Secret{ObjectMeta: r.meta, Type: RecordType, Data: map[string][]byte{recordKey: encoded}}
	wanted := secret
	err = cluster.RetryUnlessApplied(ctx, func() (err error) {
		if r.meta.ResourceVersion == "" {
			secret, err = secrets.Create(ctx, wanted, metav1.CreateOptions{FieldManager: cluster.FieldManager})
		} else {
			secret, err = secrets.Update(ctx, wanted, metav1.UpdateOptions{FieldManager: cluster.FieldManager})
		}
		return err
	}, func() (landed bool, err error) {
		secret, err = secrets.Get(ctx, wanted.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return false, nil
		}
		return err == nil && bytes.Equal(secret.Data[recordKey], encoded), err
	})
	if err == nil {
		r.Revision, r.stored = revisionOf(secret.ObjectMeta), digestOfRecord(secret)
	}
	return err
}

// Adopt marks an existing revision as ours, leaving its body alone.
func (s *Store) Adopt(ctx context.Context, revision Revision, marks Marks) error {
	labels, annotations := marks.metadata(revision.Number)
	if !revision.Ours { // Helm has copied it from an earlier revision
		labels[jobsPassedLabel] = nil
	}
	return s.patchMetadata(ctx, revision, metadataPatch{Labels: labels, Annotations: annotations})
}

// metadataPatch removes the labels and annotations that are nil. With a ResourceVersion, it fails if the record has moved on.
type metadataPatch struct {
	Labels          map[string]*string `json:"labels,omitempty"`
	Annotations     map[string]*string `json:"annotations,omitempty"`
	ResourceVersion string             `json:"resourceVersion,omitempty"`
}

func (s *Store) patchMetadata(ctx context.Context, revision Revision, metadata metadataPatch) error {
	patch, err := json.Marshal(map[string]metadataPatch{"metadata": metadata})
	if err == nil {
		err = cluster.RetryIdempotent(ctx, func() error {
			_, err := s.client.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(revision.meta.Namespace).
				Patch(ctx, revision.meta.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: cluster.FieldManager})
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("label revision %d: %w", revision.Number, err)
	}
	return nil
}

// Delete removes records, oldest first, so that the release stays visible until the last is gone.
func (s *Store) Delete(ctx context.Context, revisions History) error {
	ctx = cluster.WithPatience(context.WithoutCancel(ctx), recordTimeout)
	for _, r := range revisions {
		err := cluster.RetryIdempotent(ctx, func() error {
			return s.client.Core.Secrets(r.meta.Namespace).Delete(ctx, r.meta.Name, metav1.DeleteOptions{})
		})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("delete the record of revision %d: %w", r.Number, err)
		}
	}
	return nil
}
