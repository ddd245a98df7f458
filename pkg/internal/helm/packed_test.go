package helm

import (
	"encoding/base32"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	"github.com/keelson/keelson/pkg/internal/model"
)

// labelled stores a document as the manual describes it, without the code that is tested.
func labelled(kind, document string) Revision {
	labels := map[string]string{"version": "7"}
	encoded := strings.TrimRight(base32.StdEncoding.EncodeToString([]byte(document)), "=")
	for i, piece := range slices.Collect(slices.Chunk([]byte(encoded), 63)) {
		labels[fmt.Sprintf("keelson.dev/%s-%d", kind, i)] = string(piece)
	}
	return revisionOf(metav1.ObjectMeta{Labels: labels})
}

func TestVersion1OfStampsAndHoldsIsRead(t *testing.T) {
	at := time.Date(2030, 1, 30, 9, 0, 0, 0, time.UTC)
	stamp := &model.Stamp{
		Commit: "a41b", CommitTime: at, Branch: "fix/a b", Author: "Zoë", Uncommitted: true, By: "bot", Run: "https://ci.example.org/7",
		Plan: "plan", Time: at, Chart: "loki-1.0.0", RollbackTo: 5, Reason: "slow",
	}
	hold := &model.Hold{Reason: "slow", By: "bot", Since: at, Diverged: true, RollbackFrom: 6, RollbackTo: 5, Automatic: true}
	hold.SeenAt(*stamp)
	stored := Marks{
		Stamp: labelled("stamp", `{"version": 1, "revision": 7, "commit": "a41b", "commitTime": "2030-01-30T09:00:00Z", "branch": "fix/a b",
		  "author": "Zoë", "uncommitted": true, "by": "bot", "run": "https://ci.example.org/7", "plan": "plan",
		  "time": "2030-01-30T09:00:00Z", "chart": "loki-1.0.0", "rollbackTo": 5, "reason": "slow"}`).Stamp,
		Hold: labelled("hold", `{"version": 1, "revision": 7, "reason": "slow", "by": "bot", "since": "2030-01-30T09:00:00Z",
		  "commit": "a41b", "commitTime": "2030-01-30T09:00:00Z", "branch": "fix/a b",
		  "diverged": true, "rollbackFrom": 6, "rollbackTo": 5, "automatic": true}`).Hold,
	}
	labels := stampLabels.packStamp(stamp, 7)
	maps.Copy(labels, packHold(hold, 7))
	labels["version"] = "7"
	if errs := validation.ValidateLabels(labels, nil); len(errs) > 0 {
		t.Error(errs)
	}
	for _, got := range []Marks{stored, revisionOf(metav1.ObjectMeta{Labels: labels}).Marks} {
		if !reflect.DeepEqual(got, Marks{Stamp: stamp, Hold: hold}) {
			t.Errorf("got %+v and %+v", got.Stamp, got.Hold)
		}
	}
}

func TestWhatCannotBeTrustedInARecordsLabels(t *testing.T) {
	for name, holds := range map[string]bool{
		"a stamp that Helm has copied is none":   labelled("stamp", `{"version": 1, "revision": 6}`).Stamp == nil,
		"a commit that is an option is no stamp": labelled("stamp", `{"version": 1, "revision": 7, "commit": "--all"}`).Stamp == nil,
		"a hold that Helm has copied is none":    labelled("hold", `{"version": 1, "revision": 6}`).Hold == nil,
		"a hold of a newer version still holds":  labelled("hold", `{"version": 2, "revision": 7}`).Hold.Unreadable,
		"a hold that is cut short still holds":   labelled("hold", `{"version": 1, "revi`).Hold.Unreadable,
	} {
		if !holds {
			t.Errorf("it is not so that %s", name)
		}
	}
}
