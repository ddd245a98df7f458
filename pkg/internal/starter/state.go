package starter

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/keelson/keelson/pkg/internal/model"
)

var (
	notInName = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)
	bareWord  = regexp.MustCompile(`^\w[\w./-]*$`)
)

// maxName is the length of a label's value, less room for a number.
const maxName = 60

// Name makes a name for a state or a cluster, which is safe as a label and as a folder, from
// the last part of a path or of a context such as an ARN.
func Name(from, fallback string) string {
	name := notInName.ReplaceAllString(from[strings.LastIndexAny(from, `/\`)+1:], "-")
	return cmp.Or(strings.Trim(name[:min(len(name), maxName)], "-_."), fallback)
}

// Clusters names a cluster for each context.
func Clusters(contexts []string) (clusters []model.Cluster) {
	for _, context := range contexts {
		base := Name(context, "cluster")
		name := base
		// Some file systems take two folders that differ in case for one.
		for n := 2; slices.ContainsFunc(clusters, func(c model.Cluster) bool { return strings.EqualFold(c.Name, name) }); n++ {
			name = fmt.Sprintf("%s-%d", base, n)
		}
		clusters = append(clusters, model.Cluster{Name: name, Context: context})
	}
	return clusters
}

// scalar spells a string for YAML, in a flow collection too.
func scalar(text string) string {
	if spelt, _ := yaml.Marshal(text); bareWord.MatchString(text) && string(spelt) == text+"\n" { // a string always encodes
		return text
	}
	return strconv.Quote(text)
}

// Head is what a new state has before its releases.
type Head struct {
	Name     string
	Clusters []model.Cluster
	// DefaultBranch, if set, lets every branch write to the first environment, and only this one to the others.
	DefaultBranch string
}

// Environment names the environment of a cluster. One named default would be all that a command covers.
func (h Head) Environment(cluster int) string {
	name := h.Clusters[cluster].Name
	if name == "default" {
		return "default_" + strconv.Itoa(cluster+1)
	}
	return name
}

func (h Head) text() *strings.Builder {
	b := &strings.Builder{}
	b.WriteString("# The name marks this state's releases. No other state on these clusters may have it.\n")
	fmt.Fprintf(b, "name: %s\n", scalar(h.Name))
	if h.DefaultBranch != "" {
		fmt.Fprintf(b, "defaultBranch: %s\n", scalar(h.DefaultBranch))
	}
	b.WriteString("\nclusters:\n")
	for _, c := range h.Clusters {
		fmt.Fprintf(b, "  %s:\n    context: %s\n", scalar(c.Name), scalar(c.Context))
		if c.UID != "" {
			fmt.Fprintf(b, "    uid: %s # of kube-system; any other cluster is refused\n", scalar(c.UID))
		}
	}
	if len(h.Clusters) > 1 || h.DefaultBranch != "" {
		h.writeEnvironments(b)
	}
	return b
}

const rollout = `    rollout:
      waves: [1, 100%] # one cluster first, and then any others that you add to this environment
      onFailure: rollback
      # soak: 10m # how long a wave must stay healthy before the next wave or environment starts
`

func (h Head) writeEnvironments(b *strings.Builder) {
	b.WriteString("\n# A change moves on only from an environment that is running it, healthy.\nenvironments:\n")
	for i, c := range h.Clusters {
		fmt.Fprintf(b, "  %s:\n    clusters: [%s]\n", scalar(h.Environment(i)), scalar(c.Name))
		if i == 0 {
			if h.DefaultBranch != "" {
				b.WriteString("    branches: [\"*\"] # shared by every branch; the others admit only the default branch\n")
			}
			continue
		}
		fmt.Fprintf(b, "    after: [%s]\n%s", scalar(h.Environment(i-1)), rollout)
	}
}

// SOPSConfig returns the file that tells sops whom to encrypt to.
func SOPSConfig(recipients []string) File {
	return File{Path: ".sops.yaml", Text: []byte(
		"# `sops edit NAME.sops.yaml` encrypts to these keys. List such a file under a release's secrets.\n" +
			"creation_rules:\n  - path_regex: \\.sops\\.yaml$\n    age: " + scalar(strings.Join(recipients, ",")) + "\n")}
}
