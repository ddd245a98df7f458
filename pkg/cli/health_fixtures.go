package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/report"
)

func newHealthTest(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:   "test [DIR|NAME...]",
		Short: "Run the fixtures of health bundles",
		Long: "Test runs each fixture, in every order of its status.conditions, and exits 1 if any fails.\n" +
			"Without arguments it tests the state's bundles, or else the shipped ones.",
		Example: "  keelson health test ./health/mine\n" +
			"  keelson health test --open-libs --no-permute argo-cd/resource_customizations",
		ValidArgsFunction: completeBundles,
	}
	var choice bundleChoice
	var options health.TestOptions
	choice.addOpenLibs(command)
	command.Flags().BoolVar(&options.NoPermute, "no-permute", false, "run each fixture only with its conditions in the written order")
	command.RunE = env.run(func(command *cobra.Command, a *app.App, args []string) error {
		choice.names = args
		loaded, err := choice.load(command.Context(), a)
		if err != nil {
			return err
		}
		return testBundles(command.Context(), env, loaded, options)
	})
	return command
}

func testBundles(ctx context.Context, env *environment, loaded []*health.Bundle, options health.TestOptions) error {
	var errs errlist.List
	results := make([][]health.TestResult, len(loaded))
	total := 0
	for i, bundle := range loaded {
		var err error
		results[i], err = bundle.Test(ctx, options)
		errs.Add(err)
		total += len(results[i])
	}
	if errs.Len() > 0 {
		return errs.Err()
	}
	if total == 0 {
		return errors.New("there is no fixture to run; list some under tests in a health_test.yaml beside each health.lua")
	}
	failed := 0
	for i, bundle := range loaded {
		if len(results[i]) == 0 {
			env.warn(bundle.Name + " has no fixture")
			continue
		}
		failed += printFixtures(env.stdout, bundle.Name, results[i])
	}
	fmt.Fprintf(env.stdout, "%d passed, %d failed\n", total-failed, failed)
	if failed == 0 {
		return nil
	}
	// The count must be the last line also where the two streams are merged.
	env.flush()
	env.stderr = env.redactor.Writer(io.Discard)
	return errors.New(model.Count(failed, "fixture") + " failed")
}

// printFixtures prints each failure, or one line if there is none, and returns their number.
func printFixtures(out io.Writer, bundle string, results []health.TestResult) (failed int) {
	for _, result := range results {
		if result.Err == nil {
			continue
		}
		failed++
		fmt.Fprintln(out, "FAIL", report.Safe(result.Fixture))
		for line := range strings.SplitSeq(result.Err.Error(), "\n") {
			fmt.Fprintln(out, "    ", report.Safe(line))
		}
	}
	if failed == 0 {
		fmt.Fprintf(out, "ok   %s: %s\n", report.Safe(bundle), model.Count(len(results), "fixture"))
	}
	return failed
}
