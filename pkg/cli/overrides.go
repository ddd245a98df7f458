package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/state"
)

// overrideFlags are Helmfile's flags that change the state, or what counts as a selection.
type overrideFlags struct {
	state.Overrides
	skipNeeds, allowNoMatch bool
	helmVersion             helmVersionFlag
}

// helmVersionFlag is "3", "4", or empty while it is not given.
type helmVersionFlag string

func (f *helmVersionFlag) String() string { return string(*f) }
func (f *helmVersionFlag) Type() string   { return "3|4" }

func (f *helmVersionFlag) Set(text string) error {
	if _, ok := model.ParseHelmVersion(text); !ok {
		return errors.New("choose 3 or 4")
	}
	*f = helmVersionFlag(text)
	return nil
}

func (o *overrideFlags) add(flags *pflag.FlagSet) {
	flags.StringArrayVar(&o.StateSet, "state-values-set", nil, "state values, such as a.b=1,c[0]=x; repeat for more")
	flags.StringArrayVar(&o.StateSetString, "state-values-set-string", nil, "as --state-values-set, with every value as text")
	flags.StringArrayVar(&o.StateFiles, "state-values-file", nil, "file of state values, over the environment's; repeat for more")
	flags.StringVarP(&o.Namespace, "namespace", "n", "", "put every release in this namespace (default $HELMFILE_NAMESPACE)")
	flags.StringVar(&o.KubeContext, "kube-context", "",
		"send every release to this context, in a state without clusters (default $HELMFILE_KUBE_CONTEXT)")
	flags.StringVar(&o.Kubeconfig, "kubeconfig", "", "kubeconfig for the clusters that name none (default $KUBECONFIG)")
	flags.StringVarP(&o.Chart, "chart", "c", "", "use this chart for every release")
	flags.Var(&o.helmVersion, "helm-version",
		"render every release as Helm 3 or 4 does (default: its helmVersion, else $KEELSON_HELM_VERSION, else 3)")
	flags.BoolVar(&o.PlainHTTP, "oci-plain-http", false, "reach every OCI registry without TLS")
	flags.BoolVar(&o.skipNeeds, "skip-needs", true, "leave out needs that are not selected; with =false, such a need is an error")
	flags.BoolVar(&o.allowNoMatch, "allow-no-matching-release", false, "exit 0, not 3, when no release or environment matches")
}

// overrideNames are the flags of add.
func overrideNames() []string {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	new(overrideFlags).add(flags)
	var names []string
	flags.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	return names
}

// addValues gives the commands that read a release's values the flags that add to them,
// and those that render releases the flags for a post-renderer.
func (o *overrideFlags) addValues(root *cobra.Command) {
	takeValues := []string{"diff", "apply", "sync", "status", "template", "lint", "validate", "explain", "write-values"}
	for _, command := range root.Commands() {
		if slices.Contains(takeValues, command.Name()) {
			command.Flags().StringArrayVar(&o.Files, "values", nil, "values file for every selected release, over its own; repeat for more")
			command.Flags().StringArrayVar(&o.Set, "set", nil, "value for every selected release, as Helm's --set; repeat for more")
		}
		if slices.Contains([]string{"diff", "apply", "sync", "status", "template"}, command.Name()) {
			command.Flags().Var((*fileName)(&o.PostRenderer), "post-renderer",
				"program to pipe the manifests through, for the releases that name none")
			command.Flags().StringArrayVar(&o.PostRendererArgs, "post-renderer-args", nil,
				"argument of the post-renderer, for the releases that name none; repeat for more")
		}
	}
}

func isOn(variable string) bool {
	on, _ := strconv.ParseBool(os.Getenv(variable)) // as in Helmfile, anything else is off
	return on
}

// apply hands the flags, and the variables that stand for them, to the app.
func (o *overrideFlags) apply(a *app.App) error {
	if v3 := os.Getenv("HELMFILE_GO_YAML_V3"); v3 != "" && !isOn("HELMFILE_GO_YAML_V3") {
		return errors.New("HELMFILE_GO_YAML_V3=" + v3 + " is not supported: the state is read as YAML 1.2; " +
			"write true and false for yes and no, and unset it")
	}
	overrides := o.Overrides
	overrides.Namespace = cmp.Or(o.Namespace, os.Getenv("HELMFILE_NAMESPACE"))
	overrides.KubeContext = cmp.Or(o.KubeContext, os.Getenv("HELMFILE_KUBE_CONTEXT"))
	overrides.HelmVersion = string(o.helmVersion)
	overrides.DefaultHelmVersion = os.Getenv("KEELSON_HELM_VERSION")
	if _, ok := model.ParseHelmVersion(overrides.DefaultHelmVersion); !ok && overrides.DefaultHelmVersion != "" {
		return fmt.Errorf("KEELSON_HELM_VERSION cannot be %q; choose 3 or 4, or unset it", overrides.DefaultHelmVersion)
	}
	if render := os.Getenv("HELMFILE_RENDER_YAML"); render != "" {
		overrides.RenderYAML = new(render == "true")
	}
	experimental := os.Getenv("HELMFILE_EXPERIMENTAL")
	overrides.ExplicitSelectors = experimental == "true" || strings.Contains(experimental, "explicit-selector-inheritance")
	overrides.NoRemote, overrides.NoHooks = isOn("HELMFILE_DISABLE_INSECURE_FEATURES"), isOn("HELMFILE_DISABLE_HOOKS")
	overrides.NoFiles = overrides.NoRemote || isOn("HELMFILE_DISABLE_INSECURE_TEMPLATE_FUNCTIONS")
	a.Overrides = overrides
	if !o.skipNeeds && a.Selection.Needs == state.NoNeeds {
		a.Selection.Needs = state.RequiredNeeds
	}
	return nil
}

// allows reports whether an error only says that there is nothing to do, and that was allowed.
func (o *overrideFlags) allows(err error) bool {
	noMatch, ok := errors.AsType[*state.NoMatchError](err)
	return o.allowNoMatch && ok && noMatch.Empty
}
