package cli

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/bundles"
	"github.com/keelson/keelson/pkg/internal/report"
)

type listedBundle struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Shipped     bool     `json:"shipped"`
	InState     bool     `json:"inState"`
	Kinds       []string `json:"kinds"`
}

func newHealthList(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the health bundles and the kinds that they check",
		Long:    "List prints the state's bundles, and then the other shipped ones.",
		Example: "  keelson health list\n  keelson health list --output json",
		Args:    cobra.NoArgs,
	}
	output := addOutput(command, formatText, formatJSON)
	command.RunE = env.run(func(command *cobra.Command, a *app.App, _ []string) error {
		refs, err := a.BundleRefs(command.Context())
		if err != nil {
			return err
		}
		inState := len(refs)
		for _, ref := range shippedBundles() {
			if !slices.ContainsFunc(refs, func(used bundles.Ref) bool { return used.Dir == "" && used.Name == ref.Name }) {
				refs = append(refs, ref)
			}
		}
		loaded, err := loadBundleRefs(refs)
		if err != nil {
			return err
		}
		listed := make([]listedBundle, len(loaded))
		for i, bundle := range loaded {
			listed[i] = listedBundle{Name: bundle.Name, Description: bundle.Description, Shipped: refs[i].Dir == "", InState: i < inState}
			for _, check := range bundle.Checks {
				listed[i].Kinds = append(listed[i].Kinds, strings.TrimPrefix(check.Group+"/"+check.Kind, "/"))
			}
		}
		if output.value == formatJSON {
			return report.Encode(env.rawStdout, listed)
		}
		var rows [][]string
		for _, l := range listed {
			rows = append(rows, []string{l.Name, strconv.FormatBool(l.Shipped), strconv.FormatBool(l.InState), l.Kinds[0]})
			for _, kind := range l.Kinds[1:] {
				rows = append(rows, []string{"", "", "", kind})
			}
		}
		env.table(rows, "BUNDLE", "SHIPPED", "IN STATE", "KINDS")
		return nil
	})
	return command
}
