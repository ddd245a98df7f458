package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/report"
	"github.com/keelson/keelson/pkg/internal/textfile"
	"github.com/keelson/keelson/pkg/internal/yamlfile"
)

// evalVerdict is the JSON for one object. Both fields are empty if it is not gated.
type evalVerdict struct {
	Status  health.Status `json:"status"`
	Message string        `json:"message"`
}

// evalEntry is the JSON for one of several objects.
type evalEntry struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
	evalVerdict
}

func newHealthEval(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:   "eval FILE|-",
		Short: "Print the health of the objects in a file",
		Long: "Eval judges each object of a YAML or JSON file, or of standard input, and exits 0 whatever the verdict.\n" +
			"Without --bundle it uses the state's bundles, or else the shipped ones.",
		Example: "  keelson health eval bucket.yaml --bundle crossplane --output json\n  kubectl get deployments -o yaml | keelson health eval -",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("eval takes one file, or - for standard input")
			}
			return nil
		},
	}
	var choice bundleChoice
	choice.addOpenLibs(command)
	command.Flags().StringArrayVar(&choice.names, "bundle", nil, "a shipped bundle's name, or a folder; repeat for more")
	_ = command.RegisterFlagCompletionFunc("bundle", completeBundles) // the flag exists
	output := addOutput(command, formatText, formatJSON)
	command.RunE = env.run(func(command *cobra.Command, a *app.App, args []string) error {
		ctx := command.Context()
		loaded, err := choice.load(ctx, a)
		if err != nil {
			return err
		}
		checker, err := health.NewChecker(loaded...)
		if err != nil {
			return err
		}
		input, err := readEvalInput(ctx, args[0], env.stdin)
		if err != nil {
			return err
		}
		entries, rows := []evalEntry{}, [][]string{}
		for _, u := range input.objects {
			result := checker.Check(ctx, u.Object)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			entries = append(entries, evalEntry{u.GetAPIVersion(), u.GetKind(), u.GetNamespace(), u.GetName(), evalVerdict{result.Status, result.Message}})
			rows = append(rows, []string{
				u.GetKind(), u.GetNamespace(), u.GetName(), cmp.Or(string(result.Status), "not gated"), string(result.By), strings.Join(strings.Fields(result.Message), " "),
			})
		}
		switch {
		case output.value == formatText:
			report.Table(env.stdout, env.color(env.rawStdout), []string{"KIND", "NAMESPACE", "NAME", "HEALTH", "BY", "MESSAGE"}, rows)
			return nil
		case len(entries) == 1 && !input.hasList:
			return report.Encode(env.rawStdout, entries[0].evalVerdict)
		default:
			return report.Encode(env.rawStdout, entries)
		}
	})
	return command
}

type evalInput struct {
	objects []unstructured.Unstructured
	// hasList keeps the JSON an array however many items `kubectl get` happened to find.
	hasList bool
}

func readEvalInput(ctx context.Context, file string, stdin io.Reader) (*evalInput, error) {
	at := model.Position{File: file}
	var text []byte
	var err error
	if file != "-" {
		text, err = textfile.Read(file)
	} else {
		at.File = "standard input"
		if text, err = readPipe(ctx, stdin); err != nil {
			err = at.Errorf("%w", err)
		}
	}
	if err != nil {
		return nil, err
	}
	roots, err := yamlfile.Documents(text, at)
	if err != nil {
		return nil, err
	}
	if len(roots) == 0 {
		return nil, at.Errorf("there is no object to judge")
	}
	input := &evalInput{}
	for _, root := range roots {
		at.Line = root.Line
		// The second pass gives the types that Kubernetes would read from the same text.
		var document any
		if text, err = yaml.Marshal(root); err != nil || kubeyaml.Unmarshal(text, &document) != nil {
			return nil, at.Errorf("this document has no JSON form")
		}
		if err := input.add(document, "", ""); err != nil {
			return nil, at.Errorf("%w", err)
		}
	}
	return input, nil
}

// readPipe gives way to a signal, which a blocked read would not.
func readPipe(ctx context.Context, stdin io.Reader) ([]byte, error) {
	var text []byte
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = io.ReadAll(io.LimitReader(stdin, textfile.MaxSize+1))
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-done:
		if err != nil {
			return nil, err
		}
	}
	if len(text) > textfile.MaxSize {
		return nil, fmt.Errorf("larger than the limit of %d MiB", textfile.MaxSize>>20)
	}
	return textfile.Clean(text)
}

// add takes an object or a list. The API server leaves the type off the items of a typed
// list, so they get the list's.
func (in *evalInput) add(document any, apiVersion, kind string) error {
	object, _ := document.(map[string]any)
	u := unstructured.Unstructured{Object: object}
	if object != nil && u.GetKind() == "" {
		u.SetAPIVersion(apiVersion)
		u.SetKind(kind)
	}
	if u.GetAPIVersion() == "" || u.GetKind() == "" {
		return errors.New("this is not a Kubernetes object, which has an apiVersion and a kind")
	}
	itemKind, named := strings.CutSuffix(u.GetKind(), "List")
	items, listed := object["items"].([]any)
	if !named || !listed && itemKind != "" {
		in.objects = append(in.objects, u)
		return nil
	}
	in.hasList = true
	for i, item := range items {
		if err := in.add(item, u.GetAPIVersion(), itemKind); err != nil {
			return fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return nil
}
