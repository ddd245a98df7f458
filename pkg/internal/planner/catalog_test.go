package planner

import (
	"slices"
	"strconv"
	"testing"

	"github.com/keelson/keelson/pkg/internal/model"
)

// A walk that visited a target once for each path to it would not end here.
func TestNeedsAreWalkedOnceWhereEachReleaseNeedsAllEarlierOnes(t *testing.T) {
	c := newCatalog(nil)
	var ids []model.ID
	for i := range 200 {
		id := model.ID{Name: strconv.Itoa(i)}
		c.entries[id] = &entry{target: &model.Target{ID: id}, needs: slices.Clone(ids), changes: i == 150}
		ids = append(ids, id)
	}
	c.findChangingNeeds()
	for i, id := range ids {
		if got := c.entries[id].needsChange; got != (i > 150) {
			t.Errorf("release %d: needsChange is %v", i, got)
		}
	}
	first, last := c.entries[ids[0]].target, c.entries[ids[199]].target
	if !c.waitsFor(last.ID, first) || c.waitsFor(ids[198], last) {
		t.Error("a release must wait for earlier ones, and not for later ones")
	}
}
