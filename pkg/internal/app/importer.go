package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/yaml"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/refs"
	"github.com/keelson/keelson/pkg/internal/secrets"
	"github.com/keelson/keelson/pkg/internal/starter"
)

// chartWord is a chart's name or version that can be put into a state, where {{ would start a template.
var chartWord = regexp.MustCompile(`^[\w.+-]+$`)

// recordReads bounds the records that are read at once from a cluster.
const recordReads = 8

// ImportOptions say where to look for releases, and how to store their values.
type ImportOptions struct {
	Namespaces  []string
	Age         []string
	ShowSecrets bool
}

// importer describes the releases that are on the clusters, for a new state or for one that is there.
type importer struct {
	*App
	options ImportOptions
	// dir and name are the state's, and file is the one that is to declare the releases.
	dir, name, file string
	kubeconfigs     *cluster.Kubeconfigs
	clusters        []model.Cluster
	// wants chooses among the releases. It is asked before a record is read, with no chart, and again after.
	wants func(id model.ID, chart string) bool
	// offering returns the repositories that have a chart's version, one for each distinct archive.
	offering func(chart, version string) []model.Repository
	// searched names those that it looks in.
	searched string
	// recipients are those of --age.
	recipients *secrets.Recipients

	files     []starter.File
	remaining []string
	// leftOut has a command for each release whose values are in no file.
	leftOut []string
}

// importedRelease is a release, with the revision that the state is to repeat.
type importedRelease struct {
	id      model.ID
	context string
	last    helm.Revision
	record  *helm.Record
}

// run returns the releases, and gathers the files of their values.
func (im *importer) run(ctx context.Context) (releases []starter.Release, err error) {
	if len(im.options.Age) > 0 {
		im.recipients, err = secrets.AgeRecipients(im.options.Age)
		if err != nil {
			return nil, &UsageError{"--age: " + err.Error()}
		}
	}
	found, err := im.readClusters(ctx)
	if err != nil {
		return nil, err
	}
	for _, one := range found {
		record := one.record
		if !im.wants(one.id, record.ChartName) {
			continue
		}
		release := starter.Release{ID: one.id, Chart: record.ChartName, Version: record.ChartVersion, HelmVersion: record.HelmVersion}
		if !chartWord.MatchString(release.Chart) || !chartWord.MatchString(release.Version) {
			im.Warn(fmt.Sprintf("%s is left out, since its chart is recorded as %q, version %q; declare it by hand",
				one.id, release.Chart, release.Version))
			continue
		}
		if uses := refs.Uses(record.Values); len(uses) > 0 {
			im.Warn(fmt.Sprintf("%s is left out, since its value %s looks like a ref+ reference, "+
				"which Helm took as text and Keelson would fetch; "+
				"check where that comes from, and declare the release by hand", one.id, refs.Display(uses[0].Path.String())))
			continue
		}
		im.warnOfHistory(one)
		release.Repository = im.findRepository(release)
		if err := im.storeValues(&release, one); err != nil {
			return nil, fmt.Errorf("%s: %w", one.id, err)
		}
		releases = append(releases, release)
	}
	return releases, nil
}

// readClusters fails if any cluster does, since half a state looks like a whole one.
func (im *importer) readClusters(ctx context.Context) ([]importedRelease, error) {
	engine := helm.NewEngine(im.Concurrency)
	found := make([][]importedRelease, len(im.clusters))
	errs := make([]error, len(im.clusters))
	identities := make([]string, len(im.clusters))
	var group errgroup.Group
	for i := range im.clusters {
		group.Go(func() error {
			c := &im.clusters[i]
			client, err := im.kubeconfigs.Open(c, im.UserAgent, im.Log)
			if err == nil {
				err = client.Connect(ctx)
			}
			if err == nil {
				if refusal := guard.WrongCluster(c, client.UID); refusal != nil {
					err = errors.New(refusal.String())
				}
			}
			if err == nil {
				c.UID, identities[i] = client.UID, client.Identity()
				found[i], err = im.readReleases(ctx, helm.NewStore(client, engine), c.Context)
			}
			errs[i] = err
			return err
		})
	}
	if group.Wait() != nil {
		return nil, errlist.Join(errs...)
	}
	for i, identity := range identities {
		if first := slices.Index(identities, identity); first < i {
			one, other := im.clusters[first].Context, im.clusters[i].Context
			return nil, &UsageError{fmt.Sprintf("the contexts %q and %q lead to one cluster; name only one of them", one, other)}
		}
	}
	all := slices.Concat(found...)
	slices.SortStableFunc(all, func(a, b importedRelease) int {
		return cmp.Or(cmp.Compare(a.id.Namespace, b.id.Namespace), cmp.Compare(a.id.Name, b.id.Name))
	})
	return all, nil
}

func (im *importer) readReleases(ctx context.Context, store *helm.Store, kubeContext string) ([]importedRelease, error) {
	namespaces := im.options.Namespaces
	if len(namespaces) == 0 {
		namespaces = []string{""}
	}
	histories := map[model.ID]helm.History{}
	for _, namespace := range namespaces {
		some, err := store.Installed(ctx, namespace)
		if err != nil {
			return nil, fmt.Errorf("list the releases of context %q: %w; with --namespace, name only those whose Secrets you may list",
				kubeContext, err)
		}
		maps.Copy(histories, some)
	}
	maps.DeleteFunc(histories, func(id model.ID, _ helm.History) bool { return !im.wants(id, "") })
	found := make([]importedRelease, len(histories))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(recordReads)
	for i, id := range slices.Collect(maps.Keys(histories)) {
		group.Go(func() error {
			record, err := store.Read(ctx, runningRevision(histories[id]))
			if err == nil {
				record.HelmVersion, err = store.RenderedWith(ctx, record, histories[id])
			}
			if err != nil {
				return fmt.Errorf("%s: %w", id, err)
			}
			found[i] = importedRelease{id, kubeContext, histories[id].Last(), record}
			return nil
		})
	}
	return found, group.Wait()
}

func (im *importer) warnOfHistory(one importedRelease) {
	if one.last.Status != helm.Deployed {
		im.Warn(fmt.Sprintf("%s: revision %d is %s; the state has the chart and values of revision %d, and apply will upgrade to them",
			one.id, one.last.Number, one.last.Status, one.record.Number))
	}
	if owner := one.last.State; owner != "" && owner != im.name {
		im.Warn(fmt.Sprintf("%s belongs to the state %q; remove it from one of the two, "+
			"and pass --take-ownership to apply it from this one", one.id, owner))
	}
}

// findRepository never guesses: another publisher's chart of the same name would replace the release.
func (im *importer) findRepository(release starter.Release) model.Repository {
	offering := im.offering(release.Chart, release.Version)
	if len(offering) == 1 {
		return offering[0]
	}
	why := "no repository " + im.searched
	if len(offering) > 1 {
		var names []string
		for _, repository := range offering {
			names = append(names, repository.Name)
		}
		why = "the repositories " + strings.Join(names, " and ") + " have different charts of that name and version"
	}
	note := fmt.Sprintf("Say where the chart %s %s comes from, in place of %s/%s in %s.\nHelm does not record that, and %s.",
		release.Chart, release.Version, starter.Unknown, release.Chart, im.file, why)
	if !slices.Contains(im.remaining, note) {
		im.remaining = append(im.remaining, note)
	}
	return model.Repository{}
}

// storeValues names a SOPS file even where it cannot write one. That the file is missing is what
// keeps the release from being applied with no values.
func (im *importer) storeValues(release *starter.Release, one importedRelease) error {
	if len(one.record.Values) == 0 {
		return nil
	}
	plain, _ := yaml.Marshal(one.record.Values) // they were read from JSON
	if im.options.ShowSecrets {
		release.Storage = starter.Plain
		im.files = append(im.files, starter.File{Path: release.ValuesPath(), Text: plain, Private: true})
		return nil
	}
	release.Storage = starter.Encrypted
	recipients := im.recipients
	if recipients == nil {
		var err error
		recipients, err = secrets.ConfiguredRecipients(filepath.Join(im.dir, release.ValuesPath()))
		if err != nil {
			return fmt.Errorf("%w; name a recipient with --age, and later give the files the rule's keys with `sops updatekeys`", err)
		}
	}
	command := fmt.Sprintf("helm get values %s --namespace %s --kube-context %s --revision %d --output yaml",
		one.id.Name, one.id.Namespace, model.ShellWord(one.context), one.record.Number)
	if recipients == nil {
		im.leftOut = append(im.leftOut, release.ValuesPath()+": "+command)
		return nil
	}
	encrypted, err := recipients.Encrypt(plain)
	switch {
	case errors.Is(err, secrets.ErrReservedKey):
		im.remaining = append(im.remaining, fmt.Sprintf(
			"The values of %s were not written, since %v.\nPut that key under the release's values, and encrypt the rest as %s:\n  %s",
			one.id, err, release.ValuesPath(), command))
	case err != nil:
		return err
	default:
		im.files = append(im.files, starter.File{Path: release.ValuesPath(), Text: encrypted})
	}
	return nil
}
