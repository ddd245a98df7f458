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

// head is the start of every new state.
func head(name string, clusters []model.Cluster) *strings.Builder {
	b := &strings.Builder{}
	b.WriteString("# The name marks this state's releases. No other state on these clusters may have it.\n")
	fmt.Fprintf(b, "name: %s\n\nclusters:\n", scalar(name))
	for _, c := range clusters {
		fmt.Fprintf(b, "  %s:\n    context: %s\n", scalar(c.Name), scalar(c.Context))
		if c.UID != "" {
			fmt.Fprintf(b, "    uid: %s # of kube-system; any other cluster is refused\n", scalar(c.UID))
		}
	}
	return b
}
