package cluster

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson/keelson/pkg/internal/model"
)

func TestAnObjectIsReadAtAVersionThatIsServed(t *testing.T) {
	apis := &APIs{
		kinds: map[schema.GroupVersionKind]Resource{
			{Group: "autoscaling", Version: "v1", Kind: "HorizontalPodAutoscaler"}: {},
			{Group: "example.org", Version: "v1", Kind: "Widget"}:                  {Planned: true},
		},
		preferred: map[schema.GroupKind]string{
			{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}: "v2",
			{Group: "networking.k8s.io", Kind: "Ingress"}:           "v1",
			{Group: "apps", Kind: "Deployment"}:                     "v1",
		},
		down: map[string]bool{"metrics.k8s.io": true},
	}
	for _, test := range []struct{ apiVersion, kind, want string }{
		{"autoscaling/v1", "HorizontalPodAutoscaler", "autoscaling/v1"},
		{"autoscaling/v2beta2", "HorizontalPodAutoscaler", "autoscaling/v2"},
		{"extensions/v1beta1", "Ingress", "networking.k8s.io/v1"},
		{"extensions/v1beta1", "Deployment", "apps/v1"},
		{"policy/v1beta1", "PodSecurityPolicy", "not served"},
		{"example.org/v1", "Widget", "not served"},
		{"metrics.k8s.io/v1beta1", "PodMetrics", "error"},
	} {
		served, ok, err := apis.Reachable(model.Ref{APIVersion: test.apiVersion, Kind: test.kind})
		got := served.APIVersion
		if err != nil {
			got = "error"
		} else if !ok {
			got = "not served"
		}
		if got != test.want {
			t.Errorf("%s %s: got %s, want %s", test.apiVersion, test.kind, got, test.want)
		}
	}
}
