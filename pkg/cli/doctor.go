package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/diagnosis"
	"github.com/keelson/keelson/pkg/internal/doctor"
	"github.com/keelson/keelson/pkg/internal/kubeapi"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/report"
)

func newDoctor(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Find causes: stuck objects, broken releases, Argo CD's own problems",
		Long: "Doctor examines the clusters, the state's charts and keys, its releases and Argo CD, and writes nothing.\n" +
			"Each finding comes with its evidence and a fix. It exits 1 when a finding is an error.",
		Example: "  keelson doctor\n  keelson doctor --env production --output markdown\n" +
			"  keelson doctor -l name=grafana --stuck-after 0\n  keelson doctor --kube-version 1.36",
		Args: noArgs,
	}
	output := addOutput(command, formatText, formatJSON, formatMarkdown)
	stuckAfter := timeout(5 * time.Minute)
	command.Flags().Var(&stuckAfter, "stuck-after", "how long a rollout or a deletion may take before it counts as stuck")
	var upgrade kubeVersion
	command.Flags().Var(&upgrade, "kube-version", "also find what would break on this version of Kubernetes, such as 1.36")
	full := command.Flags().Bool("full", false, "fold and cut nothing")
	rules := command.Flags().Bool("rules", false, "list the rules, and examine nothing")
	command.RunE = env.run(func(command *cobra.Command, a *app.App, _ []string) error {
		if *rules {
			return printRules(env, output.value)
		}
		found, err := a.Doctor(command.Context(), app.DoctorOptions{StuckAfter: time.Duration(stuckAfter), KubeVersion: upgrade.Version})
		if err != nil {
			return err
		}
		switch output.value {
		case formatJSON:
			err = report.DoctorJSON(env.rawStdout, found, env.redactor.Text)
		case formatMarkdown:
			report.Markdown{Full: *full, Mask: env.redactor.Text}.Doctor(env.stdout, found)
		default:
			env.text(*full).Doctor(env.stdout, found)
		}
		if n := found.Count(diagnosis.Error); err == nil && n > 0 {
			return errors.New("doctor found " + model.Count(n, "error"))
		}
		return err
	})
	return command
}

// kubeVersion is a flag's version of Kubernetes. It is nil until the flag is given.
type kubeVersion struct{ *kubeapi.Version }

func (k *kubeVersion) Type() string { return "version" }

func (k *kubeVersion) String() string {
	if k.Version == nil {
		return ""
	}
	return k.Text
}

func (k *kubeVersion) Set(value string) error {
	version, err := kubeapi.ParseVersion(value)
	k.Version = &version
	return err
}

func printRules(env *environment, format string) error {
	var rows [][]string
	for _, rule := range doctor.Describe() {
		rows = append(rows, []string{rule.ID, string(rule.Severity), rule.Finds})
	}
	switch format {
	case formatJSON:
		return report.RulesJSON(env.stdout, doctor.Describe())
	case formatMarkdown:
		fmt.Fprint(env.stdout, "| Id | Severity | Finds |\n|---|---|---|\n")
		for _, row := range rows {
			fmt.Fprintf(env.stdout, "| `%s` | %s | %s |\n", row[0], row[1], row[2])
		}
	default:
		env.table(rows, "ID", "SEVERITY", "FINDS")
	}
	return nil
}
