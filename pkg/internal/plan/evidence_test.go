package plan

import (
	"testing"
	"time"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
)

func TestWhichEditsTouchAChange(t *testing.T) {
	image, replicas := diff.Fields("spec", "template", "image"), diff.Fields("spec", "replicas")
	change := &Step{Evidence: Evidence{Footprint: []Footprint{
		{Kind: "Deployment", Name: "web", Paths: []diff.Path{image}},
		{Kind: "Deployment", Name: "worker"},
		{Kind: "ConfigMap", Name: "new", Created: true},
	}}}
	for _, test := range []struct {
		name string
		edit Edit
		want bool
	}{
		{"the field", Edit{Kind: "Deployment", Name: "web", Path: image}, true},
		{"a map above it", Edit{Kind: "Deployment", Name: "web", Path: image[:2]}, true},
		{"the whole object", Edit{Kind: "Deployment", Name: "web"}, true},
		{"another field", Edit{Kind: "Deployment", Name: "web", Path: replicas}, false},
		{"the field of an object that does not change", Edit{Kind: "Deployment", Name: "worker", Path: image}, false},
		{"the field of an object that has another name there", Edit{Kind: "Deployment", Name: "web-test", Path: image}, true},
		{"another kind", Edit{Kind: "StatefulSet", Name: "web", Path: image}, false},
		{"any field of a new object", Edit{Kind: "ConfigMap", Name: "new", Path: diff.Fields("data", "a")}, true},
		{"a field that a new object lacks", Edit{Kind: "ConfigMap", Name: "new", Path: diff.Fields("data", "a"), Added: true}, false},
	} {
		if got := test.edit.Touches(change); got != test.want {
			t.Errorf("%s: got %v", test.name, got)
		}
	}
}

func TestWhatIsLeftOfASoak(t *testing.T) {
	now := time.Now()
	for _, test := range []struct {
		name     string
		evidence Evidence
		want     time.Duration
	}{
		{"part of it", Evidence{Since: now.Add(-time.Minute)}, 9 * time.Minute},
		{"nothing, once it is over", Evidence{Since: now.Add(-time.Hour)}, 0},
		{"no more than all, if the writer's clock is ahead", Evidence{Since: now.Add(time.Hour)}, 10 * time.Minute},
		{"all, after one that failed", Evidence{Since: now.Add(-time.Hour), SoakFailed: true}, 10 * time.Minute},
	} {
		s := &Step{Evidence: test.evidence, Dependencies: Dependencies{Rollout: &model.Rollout{Soak: 10 * time.Minute}}}
		if got := s.SoakLeft(now); got != test.want {
			t.Errorf("%s: got %s", test.name, got)
		}
	}
}
