package cli

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/report"
)

const modulePath = "github.com/keelson/keelson"

// moduleVersion is what the Go toolchain recorded of a module in this binary.
func moduleVersion(path string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == path && module.Version != "" && module.Version != "(devel)" {
				return module.Version
			}
		}
	}
	return "dev"
}

// stampedVersion is set by the linker, in scripts/dist, and never at run time.
var stampedVersion string

func version() string { return cmp.Or(stampedVersion, moduleVersion(modulePath)) }

// buildOf tells this program from any whose code may differ. A version does that, unless it has uncommitted edits or is missing.
// Then the program's file does.
func buildOf(name string) string {
	if name != "dev" && !strings.HasSuffix(name, "dirty") {
		return name
	}
	path, _ := os.Executable() // Stat fails on an empty path
	file, err := os.Stat(path)
	if err != nil {
		return rand.Text()
	}
	return fmt.Sprint(name, " ", file.Size(), " ", file.ModTime().UnixNano())
}

func newVersion(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:     "version",
		Aliases: []string{"ver"},
		Short:   "Print the versions of Keelson and of what is inside it",
		Example: "  keelson version",
		Args:    cobra.NoArgs,
	}
	output := addOutput(command, formatText, formatJSON)
	command.RunE = func(*cobra.Command, []string) error {
		env.started = true
		v := struct {
			Keelson string `json:"keelson"`
			Helm    string `json:"helm"`
			Helm4   string `json:"helm4"`
			SOPS    string `json:"sops"`
			Go      string `json:"go"`
		}{
			Keelson: version(),
			Helm:    moduleVersion("helm.sh/helm/v3"),
			Helm4:   moduleVersion("helm.sh/helm/v4"),
			SOPS:    moduleVersion("github.com/getsops/sops/v3"),
			Go:      runtime.Version(),
		}
		if output.value == formatJSON {
			return report.Encode(env.stdout, v)
		}
		fmt.Fprintf(env.stdout, "keelson %s (Helm %s and %s, SOPS %s, %s)\n", v.Keelson, v.Helm, v.Helm4, v.SOPS, v.Go)
		return nil
	}
	return command
}
