package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
)

func newWriteValues(env *environment) *cobra.Command {
	var options app.WriteValuesOptions
	command := &cobra.Command{
		Use:   "write-values",
		Short: "Write each release's final values to a file",
		Long: "Write-values writes what each selected release's chart would be given, and prints the files' paths.\n" +
			"It needs no cluster. The files are never masked, so it refuses where a secret would be written.",
		Example: "  keelson write-values --env demo\n" +
			"  keelson write-values --output-file-template 'out/{{ .Cluster.Name }}/{{ .Release.Name }}.yaml'",
		Args: noArgs,
		RunE: env.run(func(command *cobra.Command, a *app.App, _ []string) error {
			paths, err := a.WriteValues(command.Context(), options)
			for _, path := range paths {
				fmt.Fprintln(env.stdout, path)
			}
			return err
		}),
	}
	command.Flags().StringVar(&options.PathTemplate, "output-file-template", "",
		"template of each file's path, relative to its state file "+
			"(default {{ .State.BaseName }}-{{ .State.AbsPathSHA1 }}/{{ .Release.Name }}.yaml)")
	command.Flags().BoolVar(&options.ShowSecrets, "show-secrets", false, "write secrets")
	return command
}
