package starter

import (
	"fmt"
	"net/url"
	"path"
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

// Imported returns the state that declares the releases. Those that differ only in their cluster
// and in what their values hold become one entry.
func Imported(name string, clusters []model.Cluster, releases []Release) File {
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
	b := head(name, clusters)
	writeRepositories(b, entries)
	b.WriteString("\nreleases:\n")
	for _, entry := range entries {
		entry.write(b, placed[entry])
	}
	return File{Path: StateFile, Text: []byte(b.String())}
}

func writeRepositories(b *strings.Builder, releases []Release) {
	var public, private []string
	for _, release := range releases {
		switch r := release.Repository; {
		case r.Name == "":
		case isPublic(r):
			public = append(public, fmt.Sprintf("  - {name: %s, url: %s}\n", scalar(r.Name), scalar(r.URL)))
		default:
			const note = "# %s is taken from `helm repo list`, with its credentials. To do without Helm, declare it here.\n"
			private = append(private, fmt.Sprintf(note, scalar(r.Name)))
		}
	}
	slices.Sort(public)
	slices.Sort(private)
	b.WriteString("\n" + strings.Join(slices.Compact(private), "") + "repositories:\n" + strings.Join(slices.Compact(public), ""))
}

// isPublic reports whether a name and an address that hides no token are all that it takes.
func isPublic(r model.Repository) bool {
	address, err := url.Parse(r.URL)
	return err == nil && address.User == nil && address.RawQuery == "" && r == model.Repository{Name: r.Name, URL: r.URL}
}

func (r Release) write(b *strings.Builder, clusters []string) {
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
		fmt.Fprintf(b, "    secrets: [%s]\n", scalar(r.ValuesPath()))
	case Plain:
		fmt.Fprintf(b, "    values: [%s]\n", scalar(r.ValuesPath()))
	}
}
