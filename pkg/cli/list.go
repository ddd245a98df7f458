package cli

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/report"
)

func newList(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:   "list",
		Short: "List the releases and where they go",
		Long: "List prints the selected targets. It needs no cluster and no chart,\n" +
			"and no key unless the state itself is rendered from a SOPS value.",
		Example: "  keelson list\n  keelson list --cluster devops --output json\n  keelson list --env production --output matrix --wave 1",
		Args:    noArgs,
	}
	output := addOutput(command, formatText, formatJSON, formatMatrix)
	accept(command, "skip-charts", "list never reads a chart")
	var wave natural
	command.Flags().Var(&wave, "wave", "only the clusters of this wave of the environment's rollout, counted from 1")
	command.RunE = env.run(func(command *cobra.Command, a *app.App, _ []string) error {
		if command.Flags().Changed("wave") && wave == 0 {
			return &app.UsageError{Message: "waves count from 1; `keelson graph` shows them"}
		}
		listed, err := a.List(command.Context(), int(wave))
		if err != nil {
			return err
		}
		if output.value == formatJSON {
			return report.Encode(env.rawStdout, listed)
		}
		if output.value == formatMatrix {
			return json.NewEncoder(env.rawStdout).Encode(matrixOf(listed))
		}
		var rows [][]string
		for _, l := range listed {
			own := slices.DeleteFunc(strings.Split(l.Labels, ","), func(label string) bool {
				key, _, _ := strings.Cut(label, ":")
				return key == "name" || key == "namespace" || key == "chart"
			})
			installed := strconv.FormatBool(l.Installed)
			if !l.Enabled {
				installed = "disabled"
			}
			labels := strings.Join(own, ",")
			rows = append(rows, []string{l.Name, l.Namespace, l.Cluster, l.Environment, installed, l.Chart, l.Version, labels})
		}
		env.table(rows, "NAME", "NAMESPACE", "CLUSTER", "ENVIRONMENT", "INSTALLED", "CHART", "VERSION", "LABELS")
		return nil
	})
	return command
}

const formatMatrix = "matrix"

// matrix is a job matrix in the shape that GitHub Actions takes.
type matrix struct {
	Include []matrixJob `json:"include"`
}

type matrixJob struct {
	Environment string `json:"environment"`
	Cluster     string `json:"cluster"`
}

func matrixOf(listed []app.Listed) matrix {
	jobs := []matrixJob{}
	for _, l := range listed {
		if l.Enabled {
			jobs = append(jobs, matrixJob{l.Environment, l.Cluster})
		}
	}
	slices.SortFunc(jobs, func(a, b matrixJob) int {
		return cmp.Or(cmp.Compare(a.Environment, b.Environment), cmp.Compare(a.Cluster, b.Cluster))
	})
	return matrix{slices.Compact(jobs)}
}
