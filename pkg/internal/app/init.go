package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/git"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/secrets"
	"github.com/keelson/keelson/pkg/internal/starter"
	"github.com/keelson/keelson/pkg/internal/state"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// InitOptions say what state to start, and where.
type InitOptions struct {
	Dir, Name string
	// Contexts are the kubeconfig's; without any, the current one is taken.
	Contexts []string

	// CI is the system to write a pipeline for, and Version the Keelson that it is to install, if that is known.
	CI, Version string

	// FromCluster declares the releases that are there. Without it, only Age applies of the rest.
	FromCluster bool
	ImportOptions
}

// Initialized is a state that has been written.
type Initialized struct {
	Files    []string
	Clusters []model.Cluster
	// Remaining is what the user must do before the state can be applied.
	Remaining []string
	// Notes are what else the user should know.
	Notes []string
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
	for i, name := range options.Contexts {
		if slices.Contains(options.Contexts[:i], name) && !options.FromCluster { // that compares the clusters themselves
			return result, usageErrorf("--context %s is given twice; name each cluster once", name)
		}
	}
	result.Clusters = starter.Clusters(options.Contexts)
	head := starter.Head{Name: options.Name, Clusters: result.Clusters}
	if options.CI != "" {
		head.DefaultBranch = defaultBranchOf(ctx, options.Dir)
	}
	keys, err := a.sopsConfig(options)
	if err != nil {
		return result, err
	}
	files := starter.Sample(head)
	if options.FromCluster {
		files, err = a.fromCluster(ctx, options, head, kubeconfigs, &result)
		if err != nil {
			return result, err
		}
	}
	files = append(files, keys...)
	if options.CI != "" {
		files = append(files, a.pipeline(ctx, options, head, &result)...)
	}
	result.Files = pathsOf(options.Dir, files)
	return result, starter.Write(options.Dir, files)
}

func pathsOf(dir string, files []starter.File) (paths []string) {
	for _, file := range files {
		paths = append(paths, textfile.Display(filepath.Join(dir, file.Path)))
	}
	return paths
}

func (a *App) fromCluster(
	ctx context.Context, options InitOptions, head starter.Head, kubeconfigs *cluster.Kubeconfigs, result *Initialized,
) ([]starter.File, error) {
	im := &importer{
		App: a, options: options.ImportOptions, dir: options.Dir, name: options.Name, file: starter.StateFile,
		kubeconfigs: kubeconfigs, clusters: head.Clusters,
		wants:    func(model.ID, string) bool { return true },
		offering: charts.NewCatalog(a.addedRepositories()).Offering,
		searched: "in `helm repo list` has it in its cached index",
	}
	releases, err := im.run(ctx)
	if err != nil {
		return nil, err
	}
	if len(releases) == 0 {
		return nil, errors.New("no Helm release was found, so nothing was written; " +
			"check --context and --namespace, or leave out --from-cluster for a sample state")
	}
	result.Remaining = im.remaining
	if len(im.leftOut) > 0 {
		result.Remaining = append(result.Remaining, fmt.Sprintf(
			"The values of %s were not written, since they may hold secrets and no age key was named for them.\n"+
				"Remove the files above and run init again with --age RECIPIENT (or --show-secrets, for plain files),\n"+
				"or encrypt with sops what each command prints, as the file beside it:\n  %s",
			model.Count(len(im.leftOut), "release"), strings.Join(im.leftOut, "\n  ")))
	}
	for _, id := range starter.Untried(head.Clusters, releases) {
		result.Notes = append(result.Notes, fmt.Sprintf("No earlier environment has %s, so its changes are tried nowhere first.", id))
	}
	return append(im.files, starter.Imported(head, releases)), nil
}

// sopsConfig returns the .sops.yaml for the recipients of --age, if there are any.
func (a *App) sopsConfig(options InitOptions) ([]starter.File, error) {
	if len(options.Age) == 0 {
		return nil, nil
	}
	if _, err := secrets.AgeRecipients(options.Age); err != nil {
		return nil, &UsageError{"--age: " + err.Error()}
	}
	config := starter.SOPSConfig(options.Age)
	// With --from-cluster the recipients still have a use. Without it, writing refuses the file that is there.
	if _, err := os.Lstat(filepath.Join(options.Dir, config.Path)); err == nil && options.FromCluster {
		a.Warn(config.Path + " is there already, and stays as it is; `keelson validate` says whether its rules name the keys of --age")
		return nil, nil
	}
	return []starter.File{config}, nil
}

func (a *App) pipeline(ctx context.Context, options InitOptions, head starter.Head, result *Initialized) []starter.File {
	pipeline := starter.Pipeline{
		System: options.CI, Version: options.Version, DefaultBranch: head.DefaultBranch,
		First: head.Environment(0), Last: head.Environment(len(head.Clusters) - 1),
	}
	result.Notes = append(result.Notes, fmt.Sprintf("The pipeline applies every branch to %s with no approval, so that must be a test "+
		"cluster.\nIt calls that cluster's credentials infra-test. Its first lines say which secrets to set.", pipeline.First))
	if top, err := inRepository(ctx, options.Dir, "rev-parse", "--show-toplevel"); err == nil && !sameFolder(top, options.Dir) {
		a.Warn(fmt.Sprintf("a pipeline is read only at the top of its repository, which is %s; "+
			"move it there, and set KEELSON_FILE in it to the state's path", top))
	}
	return pipeline.Files()
}

// plainBranch is a name that means nothing but itself in YAML, in a shell and in a pipeline's conditions.
var plainBranch = regexp.MustCompile(`^[A-Za-z][\w./-]*$`)

// defaultBranchOf asks the repository that a folder is in, if there is one.
func defaultBranchOf(ctx context.Context, dir string) string {
	remote, _ := inRepository(ctx, dir, "symbolic-ref", "--short", "refs/remotes/origin/HEAD") // many have no remote
	if name := strings.TrimPrefix(remote, "origin/"); plainBranch.MatchString(name) {
		return name
	}
	if current, _ := inRepository(ctx, dir, "symbolic-ref", "--short", "HEAD"); current == "master" {
		return current
	}
	return "main"
}

// inRepository runs git for a folder that need not exist yet.
func inRepository(ctx context.Context, dir string, args ...string) (string, error) {
	if _, err := os.Stat(dir); err != nil && filepath.Dir(dir) != dir {
		return inRepository(ctx, filepath.Dir(dir), args...)
	}
	return git.Run(ctx, dir, nil, args...)
}

func sameFolder(a, b string) bool {
	one, errA := os.Stat(a)
	other, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(one, other)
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
