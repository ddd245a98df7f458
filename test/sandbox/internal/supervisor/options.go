package supervisor

import (
	"fmt"
	"os"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/keelson/keelson/test/sandbox/internal/workdir"
)

// Options describes a sandbox.
type Options struct {
	Dir      workdir.Dir
	Clusters []string
	// Charts is a folder to serve as a Helm repository, or empty.
	Charts string
	// AgeKey is the file to export as SOPS_AGE_KEY_FILE, or empty.
	AgeKey string
}

// Validate finds the mistakes that can be found before anything starts.
func (o Options) Validate() error {
	for i, name := range o.Clusters {
		// The name becomes part of file names and of etcd keys.
		if len(validation.IsDNS1123Label(name)) > 0 {
			return fmt.Errorf("--clusters: %q is not a name of lower-case letters, digits and hyphens", name)
		}
		if slices.Contains(o.Clusters[:i], name) {
			return fmt.Errorf("--clusters: %q is listed twice", name)
		}
	}
	if o.AgeKey != "" {
		if _, err := os.Stat(o.AgeKey); err != nil {
			return fmt.Errorf("--age-key: %w", err)
		}
	}
	return nil
}
