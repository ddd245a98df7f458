package kubeapi

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestVersionsAreReadAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]string{
		"1.35": "v1.35.0", "v1.35.2": "v1.35.2", "1.35.2-eks-abc": "v1.35.2-eks-abc", "v1.33.4-gke.1036000": "v1.33.4-gke.1036000",
		"v1.34.1+k3s1": "v1.34.1+k3s1", "1.36-rc.1": "v1.36.0-rc.1", "1.30": "v1.30.0",
		"": "", "1": "", "1.": "", "1.0": "", "35": "", "2.1": "", "1.035": "", "1.35.x": "", "1.35.2.1": "", "1.35-": "", ">=1.35": "",
		"1.35\n": "", "1.99999999999999999999": "",
	} {
		if got, err := ParseVersion(text); got.Text != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q and %v, want %q", text, got.Text, err, want)
		}
	}
}

func TestNewestIsThatOfTheLibrary(t *testing.T) {
	module, err := os.ReadFile("../../../go.mod")
	if want := fmt.Sprintf("k8s.io/api v0.%d.", Newest); err != nil || !strings.Contains(string(module), want) {
		t.Fatalf("go.mod has no %s (%v); raise Newest, and add the types that the library has lost to missingFromLibraries", want, err)
	}
}

func TestLifecyclesAndReplacements(t *testing.T) {
	const flow = "flowcontrol.apiserver.k8s.io"
	catalog := Load()
	for _, c := range []struct {
		apiVersion, kind string
		removed, in      Minor
		replacements     string
	}{
		{"extensions/v1beta1", "Ingress", 22, 22, "networking.k8s.io/v1"},
		{"extensions/v1beta1", "Deployment", 16, 30, "apps/v1"},
		{"extensions/v1beta1", "PodSecurityPolicy", 16, 16, "policy/v1beta1"},
		{"extensions/v1beta1", "PodSecurityPolicy", 16, 25, ""},
		{"policy/v1beta1", "PodSecurityPolicy", 25, 24, ""},
		{"networking.k8s.io/v1beta1", "IngressClass", 22, 22, "networking.k8s.io/v1"},
		{"apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", 22, 22, "apiextensions.k8s.io/v1"},
		{"apiregistration.k8s.io/v1beta1", "APIService", 22, 22, "apiregistration.k8s.io/v1"},
		{"autoscaling/v2beta2", "HorizontalPodAutoscaler", 26, 26, "autoscaling/v2"},
		{"events.k8s.io/v1beta1", "Event", 25, 25, "events.k8s.io/v1"},
		{flow + "/v1beta2", "FlowSchema", 29, 29, flow + "/v1 " + flow + "/v1beta3"},
		{flow + "/v1beta2", "FlowSchema", 29, 32, flow + "/v1"},
		{"v1", "Endpoints", 0, 35, "discovery.k8s.io/v1"},
		{"apps/v1", "Deployment", 0, 35, ""},
	} {
		api, known := catalog.Find(c.apiVersion, c.kind)
		var got []string
		for _, replacement := range catalog.Replacements(api, c.in) {
			got = append(got, replacement.APIVersion())
		}
		if !known || api.Removed != c.removed || strings.Join(got, " ") != c.replacements {
			t.Errorf("%+v: got %+v, replaced by %q", c, api, got)
		}
	}
}

func TestOnlyWhatIsOnByDefaultIsAdded(t *testing.T) {
	removed, added := Load().Changes(25, 31)
	for api, want := range map[string]string{
		"autoscaling/v2beta2 HorizontalPodAutoscaler":               "removed",
		"flowcontrol.apiserver.k8s.io/v1beta3 FlowSchema":           "added",
		"admissionregistration.k8s.io/v1 ValidatingAdmissionPolicy": "added",
		"networking.k8s.io/v1beta1 ServiceCIDR":                     "",
		"storage.k8s.io/v1alpha1 VolumeAttributesClass":             "",
		"networking.k8s.io/v1 ServiceCIDR":                          "",
		"apps/v1 Deployment":                                        "",
	} {
		apiVersion, kind, _ := strings.Cut(api, " ")
		gvk := schema.FromAPIVersionAndKind(apiVersion, kind)
		if slices.Contains(removed, gvk) != (want == "removed") || slices.Contains(added, gvk) != (want == "added") {
			t.Errorf("%s: want %q", api, want)
		}
	}
}
