package starter

import (
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Unknown stands for a chart's repository that was not found. A state with it is refused.
const Unknown = "FILL-IN"

// Storage is how the state holds a release's values.
type Storage int

// A release that is Encrypted and has no file yet cannot be applied.
const (
	NoValues Storage = iota
	Encrypted
	Plain
)

// Release is one that was found on a cluster.
type Release struct {
	ID             model.ID
	Chart, Version string
	HelmVersion    model.HelmVersion
	// Repository is the zero value if it is not known.
	Repository model.Repository
	Storage    Storage
}

// ValuesPath is the file of the release's values.
func (r Release) ValuesPath() string {
	extension := ".sops.yaml"
	if r.Storage == Plain {
		extension = ".yaml"
	}
	return path.Join("values", r.ID.Cluster, r.ID.Namespace, r.ID.Name+extension)
}

// Imported returns the state that declares the releases.
func Imported(head Head, releases []Release) File {
	b := head.text()
	b.WriteString("\n" + repositories(releases, nil))
	writeReleases(b, releases, ".", Untried(head.Clusters, releases))
	return File{Path: StateFile, Text: []byte(b.String())}
}

// Included returns a file for a state to include. It does not repeat the state's repositories.
func Included(file string, releases []Release, declared []model.Repository) File {
	b := &strings.Builder{}
	b.WriteString("# `keelson import` found these releases on the clusters.\n")
	b.WriteString(strings.TrimSuffix(repositories(releases, declared), "repositories:\n"))
	root, _ := filepath.Rel(filepath.Dir(file), ".") // the file lies beneath the state's folder
	writeReleases(b, releases, filepath.ToSlash(root), nil)
	return File{Path: file, Text: []byte(b.String())}
}

// Untried returns the releases on a later cluster that none of the clusters before it has.
func Untried(clusters []model.Cluster, releases []Release) (untried []model.ID) {
	order := func(r Release) int {
		return slices.IndexFunc(clusters, func(c model.Cluster) bool { return c.Name == r.ID.Cluster })
	}
	for _, release := range releases {
		goesFirst := func(other Release) bool { return other.ID.Name == release.ID.Name && order(other) < order(release) }
		if order(release) > 0 && !slices.ContainsFunc(releases, goesFirst) {
			untried = append(untried, release.ID)
		}
	}
	return untried
}

// writeReleases makes one entry of those that differ only in their cluster and in what their values hold.
// Root is the way from the file to the state's folder.
func writeReleases(b *strings.Builder, releases []Release, root string, untried []model.ID) {
	var entries []Release
	placed := map[Release][]string{}
	for _, release := range releases {
		entry := release
		entry.ID.Cluster = ""
		if placed[entry] == nil {
			entries = append(entries, entry)
		}
		placed[entry] = append(placed[entry], release.ID.Cluster)
	}
	b.WriteString("\nreleases:\n")
	for _, entry := range entries {
		entry.write(b, placed[entry], root)
		isEntry := func(id model.ID) bool {
			return id.Release() == entry.ID.Release() && slices.Contains(placed[entry], id.Cluster)
		}
		if slices.ContainsFunc(untried, isEntry) {
			b.WriteString("    acknowledge: {skipsEnvironments: true} # no earlier environment has it\n")
		}
	}
}

func repositories(releases []Release, declared []model.Repository) string {
	var public, private []string
	for _, release := range releases {
		switch r := release.Repository; {
		case r.Name == "" || slices.Contains(declared, r):
		case IsPublic(r):
			public = append(public, fmt.Sprintf("  - {name: %s, url: %s}\n", scalar(r.Name), scalar(r.URL)))
		default:
			const note = "# %s is taken from `helm repo list`, with its credentials. To do without Helm, declare it here.\n"
			private = append(private, fmt.Sprintf(note, scalar(r.Name)))
		}
	}
	slices.Sort(public)
	slices.Sort(private)
	return strings.Join(slices.Compact(private), "") + "repositories:\n" + strings.Join(slices.Compact(public), "")
}

// IsPublic reports whether a name and an address that hides no token are all that it takes.
func IsPublic(r model.Repository) bool {
	address, err := url.Parse(r.URL)
	return err == nil && address.User == nil && address.RawQuery == "" && r == model.Repository{Name: r.Name, URL: r.URL}
}

func (r Release) write(b *strings.Builder, clusters []string, root string) {
	fmt.Fprintf(b, "  - name: %s\n    namespace: %s\n", scalar(r.ID.Name), scalar(r.ID.Namespace))
	if r.Repository.Name == "" {
		fmt.Fprintf(b, "    chart: %s # write REPOSITORY/NAME, an oci:// address or a folder\n", scalar(Unknown+"/"+r.Chart))
	} else {
		fmt.Fprintf(b, "    chart: %s\n", scalar(r.Repository.Name+"/"+r.Chart))
	}
	r.ID.Cluster = clusters[0]
	if len(clusters) > 1 {
		r.ID.Cluster = "{{ .Cluster.Name }}"
	}
	names := make([]string, len(clusters))
	for i, cluster := range clusters {
		names[i] = scalar(cluster)
	}
	fmt.Fprintf(b, "    version: %s\n    clusters: [%s]\n", scalar(r.Version), strings.Join(names, ", "))
	fmt.Fprintf(b, "    helmVersion: %s\n", r.HelmVersion)
	switch r.Storage {
	case Encrypted:
		fmt.Fprintf(b, "    secrets: [%s]\n", scalar(path.Join(root, r.ValuesPath())))
	case Plain:
		fmt.Fprintf(b, "    values: [%s]\n", scalar(path.Join(root, r.ValuesPath())))
	}
}
