package doctor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson/keelson/pkg/internal/argocd"
	"github.com/keelson/keelson/pkg/internal/model"
)

// config is an argocd-cm. Each stands for one installation of Argo CD.
type config struct {
	Metadata metav1.ObjectMeta
	Data     map[string]string

	ref      model.Ref
	settings *argocd.Settings
	scripts  []*script
}

func (c *config) String() string { return c.ref.String() }

// editConfig says how a change gets into an argocd-cm and stays there.
func (s *snapshot) editConfig(c *config, change string) string {
	if name := c.Metadata.Annotations["meta.helm.sh/release-name"]; name != "" {
		return change + ", under configs.cm in the values of the release " + name + " or in the health bundle that it is compiled from"
	}
	return steps(change+":", s.kubectlOn("edit", c.ref))
}

// installChecks says how the state's bundles get into the Argo CD of a namespace.
func (s *snapshot) installChecks(namespace, first string) string {
	for _, t := range s.Targets {
		if t.ID.Namespace == namespace && t.Options.ArgoCD != nil {
			return steps(first+", then:", s.keelson("apply", t.Target))
		}
	}
	const how = ", and set argocd: {} on the argo-cd release; " +
		"for an Argo CD that is installed another way, merge this into its argocd-cm:"
	export := append([]string{"keelson", "health", "export"}, flag("-f", s.options.File)...)
	return steps(first+how, model.ShellCommand(export...))
}

func (s *snapshot) gatherArgoCD(ctx context.Context) {
	configMaps := model.Ref{APIVersion: "v1", Kind: "ConfigMap"}
	named := "metadata.name=" + argocd.ConfigMapName
	sawAllConfigs := s.everywhere(ctx, "argocd-cm ConfigMaps", configMaps, named, func(u *unstructured.Unstructured) error {
		c := &config{ref: refOf(u)}
		err := decode(u.Object, c)
		c.settings = argocd.Parse(c.Data)
		s.configs = append(s.configs, c)
		return err
	})
	kind := model.Ref{APIVersion: argoGroup + "/v1alpha1", Kind: "Application"}
	if _, served := s.Client.APIs().Served(kind); !served && len(s.configs) == 0 {
		s.note("Argo CD", "it is not on this cluster")
		return
	}
	s.everywhere(ctx, "Applications", kind, "", func(u *unstructured.Unstructured) error {
		a, err := newApplication(u)
		if err == nil {
			s.applications = append(s.applications, a)
		}
		return err
	})
	kind.Kind = "ApplicationSet"
	s.everywhere(ctx, "ApplicationSets", kind, "", func(u *unstructured.Unstructured) error {
		set := &applicationSet{ref: refOf(u)}
		err := decode(u.Object, set)
		if err == nil {
			s.applicationSets = append(s.applicationSets, set)
		}
		return err
	})
	s.gatherInstallations(ctx, sawAllConfigs)
}

// gatherInstallations assigns each Application to its Argo CD, and reads the Secrets of each Argo CD.
func (s *snapshot) gatherInstallations(ctx context.Context, sawAllConfigs bool) {
	namespaces := map[string]bool{}
	for _, c := range s.configs {
		namespaces[c.ref.Namespace] = true
	}
	for _, a := range s.applications {
		s.findArgoCD(a)
		namespaces[a.argoNamespace] = true
		if a.config == nil && sawAllConfigs {
			s.note("the settings of the Argo CD for the namespace "+a.argoNamespace,
				"there is no argocd-cm, so it may run outside the cluster; health checks and registered clusters are unknown")
		}
		for _, from := range a.sources() {
			s.masker.learnAddress(from.RepoURL)
		}
	}
	if len(namespaces) == 0 && sawAllConfigs {
		s.note("Argo CD", "its kinds are defined, but no argocd-cm or Application was found")
	}
	for _, namespace := range slices.Sorted(maps.Keys(namespaces)) {
		s.gatherSecrets(ctx, namespace)
	}
}

// findArgoCD finds the Argo CD of an Application, which may be in another namespace.
func (s *snapshot) findArgoCD(a *application) {
	a.argoNamespace = cmp.Or(a.Status.ControllerNamespace, a.ref.Namespace)
	for _, c := range s.configs {
		if c.ref.Namespace == a.argoNamespace {
			a.config = c
		}
	}
}

// everywhere visits a kind in all namespaces or, where that is refused, in the likely ones.
// It reports whether it saw every object of the kind.
func (s *snapshot) everywhere(
	ctx context.Context, what string, kind model.Ref, fields string, visit func(*unstructured.Unstructured) error,
) bool {
	kind, served := s.Client.APIs().Served(kind)
	if !served {
		s.note(what, "the cluster does not serve this kind")
		return false
	}
	in := func(namespace string) error {
		kind.Namespace = namespace
		return list(ctx, s.Client, kind, metav1.ListOptions{FieldSelector: fields}, func(u *unstructured.Unstructured) bool {
			if err := visit(u); err != nil {
				s.note(refOf(u).String(), "it does not have the form that Argo CD defines")
			}
			return true
		})
	}
	err := in("")
	if !apierrors.IsForbidden(err) {
		if err != nil {
			s.noteFailedRead(what, err)
		}
		return err == nil
	}
	likely := []string{"argocd"}
	for _, t := range s.Targets {
		likely = append(likely, t.ID.Namespace)
	}
	slices.Sort(likely)
	var searched []string
	for _, namespace := range slices.Compact(likely) {
		if err := in(namespace); err == nil {
			searched = append(searched, namespace)
		} else if !apierrors.IsForbidden(err) {
			s.noteFailedRead(what+" in the namespace "+namespace, err)
		}
	}
	if len(searched) > 0 {
		what += " outside " + strings.Join(searched, ", ")
	}
	s.noteFailedRead(what, err)
	return false
}
