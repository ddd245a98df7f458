package doctor

import (
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
)

// flag returns a flag with its value, or nothing if the value is empty.
func flag(name, value string) []string {
	if value == "" {
		return nil
	}
	return []string{name, value}
}

func (s *snapshot) kubectl(namespace string, args ...string) string {
	connection := slices.Concat(flag("--kubeconfig", s.Cluster.Kubeconfig), flag("--context", s.Cluster.Context))
	return model.ShellCommand(slices.Concat([]string{"kubectl"}, connection, flag("-n", namespace), args)...)
}

func (s *snapshot) kubectlOn(verb string, ref model.Ref, args ...string) string {
	kind := strings.ToLower(ref.Kind)
	if ref.Group() != "" {
		kind += "." + ref.Group()
	}
	return s.kubectl(ref.Namespace, append([]string{verb, kind + "/" + ref.Name}, args...)...)
}

func (s *snapshot) dropFinalizers(ref model.Ref) string {
	return s.kubectlOn("patch", ref, "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
}

// keelson spells a command that selects one target.
func (s *snapshot) keelson(verb string, t *model.Target, args ...string) string {
	selection := slices.Concat(
		flag("--env", t.Environment),
		flag("--cluster", t.ID.Cluster),
		flag("-l", t.ID.Selector()),
	)
	return model.ShellCommand(slices.Concat([]string{"keelson", verb}, flag("-f", s.options.File), selection, args)...)
}

func steps(lines ...string) string { return strings.Join(lines, "\n") }
