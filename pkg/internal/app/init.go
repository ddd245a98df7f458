package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/starter"
	"github.com/keelson/keelson/pkg/internal/state"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// InitOptions say what state to start, and where.
type InitOptions struct {
	Dir, Name string
	// Contexts are the kubeconfig's; without any, the current one is taken.
	Contexts []string

	// FromCluster declares the releases that are there. The rest apply only with it.
	FromCluster bool
	Namespaces  []string
	Age         []string
	ShowSecrets bool
}

// Initialized is a state that has been written.
type Initialized struct {
	Files    []string
	Clusters []model.Cluster
	// Remaining is what the user must do before the state can be applied.
	Remaining []string
}

// placeholderContext stands in where the kubeconfig has no current context.
const placeholderContext = "my-cluster"

// Init writes a new state. It replaces no file, and writes to no cluster.
func (a *App) Init(ctx context.Context, options InitOptions) (result Initialized, err error) {
	options.Dir, err = filepath.Abs(options.Dir)
	if err != nil {
		return result, err
	}
	if options.Name == "" {
		options.Name = starter.Name(options.Dir, "platform")
	} else if len(validation.IsValidLabelValue(options.Name)) > 0 {
		message := fmt.Sprintf("--name %q cannot label releases; use up to 63 letters, digits, '-', '_' and '.'", options.Name)
		return result, &UsageError{message}
	}
	if err := a.refuseSecondState(ctx, options.Dir); err != nil {
		return result, err
	}
	kubeconfigs := &cluster.Kubeconfigs{}
	if len(options.Contexts) == 0 {
		current, _ := kubeconfigs.Describe(model.Cluster{})
		if current == "" && options.FromCluster {
			message := "the kubeconfig has no current context; name one with --context, or point KUBECONFIG at another file"
			return result, &UsageError{message}
		}
		if current == "" {
			current = placeholderContext
			advice := "The kubeconfig has no current context. Put one in place of " + current + " in " + starter.StateFile + "."
			result.Remaining = []string{advice}
		}
		options.Contexts = []string{current}
	}
	result.Clusters = starter.Clusters(options.Contexts)
	var files []starter.File
	if options.FromCluster {
		im := &importer{App: a, options: options, kubeconfigs: kubeconfigs, clusters: result.Clusters}
		if err := im.run(ctx); err != nil {
			return result, err
		}
		files, result.Remaining = im.files, im.remaining
	} else {
		files = starter.Sample(options.Name, result.Clusters)
	}
	for _, file := range files {
		result.Files = append(result.Files, textfile.Display(filepath.Join(options.Dir, file.Path)))
	}
	return result, starter.Write(options.Dir, files)
}

// refuseSecondState keeps a new keelson.yaml from hiding a state under another name, such as Helmfile's.
func (a *App) refuseSecondState(ctx context.Context, dir string) error {
	info, err := os.Stat(dir)
	if err != nil { // writing makes the folder, or says why it cannot
		return nil
	}
	if !info.IsDir() {
		return &UsageError{textfile.Display(dir) + " is a file; name the folder that the state is to be in"}
	}
	there := *a
	there.File, there.Environment = dir, ""
	if _, err := there.peek(ctx); errors.Is(err, state.ErrNoState) {
		return nil
	}
	return fmt.Errorf("%s has a state already, which Keelson runs as it is; "+
		"to start another, name an empty folder, as in `keelson init platform`", dir)
}
