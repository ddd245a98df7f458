package helm

import (
	"context"
	"strconv"
	"time"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/model"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// soakFailedLabel holds the record's own revision, since Helm copies labels to later ones.
const soakFailedLabel = "keelson.dev/soak-failed"

// Settled returns the time by which the revision had reached its status. Both times that the record
// has are cut to the second, so the last of them is rounded up.
func (r Revision) Settled() time.Time {
	modified, _ := strconv.ParseInt(r.meta.Labels["modifiedAt"], 10, 64) // a new record has none
	return time.Unix(max(modified, r.Created.Unix())+1, 0)
}

// SoakFailed reports whether a soak has seen the revision fail, and none has passed since.
func (r Revision) SoakFailed() bool { return r.meta.Labels[soakFailedLabel] == strconv.Itoa(r.Number) }

// RecordSoak notes on a revision that its soak has failed, or removes that note.
func (s *Store) RecordSoak(ctx context.Context, id model.ID, number int, passed bool) error {
	var value *string
	if !passed {
		value = new(strconv.Itoa(number))
	}
	revision := Revision{Number: number, meta: metav1.ObjectMeta{Namespace: id.Namespace, Name: recordName(id, number)}}
	ctx = cluster.WithPatience(ctx, recordTimeout)
	return s.patchMetadata(ctx, revision, metadataPatch{Labels: map[string]*string{soakFailedLabel: value}})
}
