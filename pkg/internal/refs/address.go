package refs

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/keelson/keelson/pkg/internal/suggest"
)

// Origin is where a reference is used.
type Origin struct {
	// Dir is the folder of the state file. Relative paths start there, and programs run there.
	Dir string
	// Kubeconfig is that of the run, or empty for the usual search.
	Kubeconfig string
	// Cluster, if set, is what a k8s reference reads that names no context.
	Cluster Cluster
}

// Cluster is a context, with its kubeconfig if that is not the usual one.
type Cluster struct{ Kubeconfig, Context string }

func (o Origin) abs(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(o.Dir, path)
}

// address is a reference with no other inside it, taken apart.
type address struct {
	scheme  string
	kind    kind
	path    string
	options url.Values
	// keys lead into the document. Without them, the result is its whole text.
	keys   []string
	origin Origin
}

// defaultTimeout is that of vals for a program.
const defaultTimeout = 30 * time.Second

func parseAddress(scheme, rest string, origin Origin) (address, error) {
	kind, err := kindOf(scheme)
	if err != nil {
		return address{}, err
	}
	rest, fragment, _ := strings.Cut(rest, "#")
	rest, query, _ := strings.Cut(rest, "?")
	path, pathErr := url.PathUnescape(rest)
	fragment, fragmentErr := url.PathUnescape(fragment)
	options, queryErr := url.ParseQuery(query)
	if cmp.Or(pathErr, fragmentErr, queryErr) != nil {
		return address{}, errors.New("it is not a URL; write % as %25, and ; in an option as %3B")
	}
	a := address{scheme: scheme, kind: kind, path: path, options: options, origin: origin}
	fragment = strings.TrimPrefix(fragment, "/")
	if fragment != "" {
		a.keys = strings.Split(fragment, "/")
	}
	return a, a.check()
}

func (a address) check() error {
	if a.path == "" {
		return errors.New("it has no path; write it after ://")
	}
	for _, name := range slices.Sorted(maps.Keys(a.options)) {
		isVariable := a.scheme == "exec" && strings.HasPrefix(name, variablePrefix)
		if !isVariable && !slices.Contains(a.kind.options, name) {
			return fmt.Errorf("%s has no option %q; %s", a.scheme, name, suggest.Hint(name, a.kind.options))
		}
	}
	for _, name := range []string{"encode", "decode"} {
		if value := a.options.Get(name); value != "" && value != "raw" && (value != "base64" || a.keys != nil) {
			return fmt.Errorf("the option %s takes raw or base64, and only in a reference with no #/KEY", name)
		}
	}
	if method := a.options.Get("auth_method"); !slices.Contains([]string{"", "token", "approle", "kubernetes", "userpass"}, method) {
		return errors.New("the option auth_method takes token, approle, kubernetes or userpass; for another, log in first and remove it")
	}
	if value := a.options.Get("inCluster"); value != "" && value != "true" { // vals takes any value for true
		return errors.New("the option inCluster can only be switched on; remove it to use the kubeconfig")
	}
	if a.timeout() <= 0 {
		return errors.New("its timeout is not a number of seconds; write one such as timeout=60")
	}
	return nil
}

// option falls back on the variable VALS_NAME, as in vals.
func (a address) option(name string) string {
	if a.options.Has(name) {
		return a.options.Get(name)
	}
	return os.Getenv("VALS_" + strings.ToUpper(name))
}

func (a address) timeout() time.Duration {
	text := a.option("timeout")
	if text == "" {
		return defaultTimeout
	}
	seconds, _ := strconv.ParseInt(text, 10, 32) // check refuses what is not a number
	return time.Duration(seconds) * time.Second
}

// file is the path of a file or sops reference.
func (a address) file() string { return a.origin.abs(strings.TrimSuffix(a.path, "/")) }

// connection tells apart the addresses that cannot share a client.
type connection struct {
	scheme, options string
	origin          Origin
}

func (a address) connection() connection {
	c := connection{scheme: a.scheme, options: a.options.Encode()}
	if a.kind.origin != nil {
		c.origin = a.kind.origin(a)
	}
	return c
}

// literal returns the address of a reference that has no other inside it.
func (r *Reference) literal(origin Origin) (a address, isLiteral bool, err error) {
	if len(r.rest) != 1 || r.rest[0].reference != nil {
		return address{}, false, nil
	}
	a, err = parseAddress(r.scheme, r.rest[0].literal, origin)
	return a, true, err
}

// Check finds the mistakes in a reference that show without fetching anything.
func (r *Reference) Check() error {
	_, err := kindOf(r.scheme)
	if err == nil {
		_, _, err = r.literal(Origin{})
	}
	if err != nil {
		return malformedf("%s: %v", r, err)
	}
	_, err = r.rest.join(func(inner *Reference) (any, error) { return "", inner.Check() })
	return err
}

// Files returns the files, given by relative paths, that a reference reads.
func (r *Reference) Files(origin Origin) (paths []string) {
	a, isLiteral, err := r.literal(origin)
	if isLiteral && err == nil && a.readsFile() && !filepath.IsAbs(a.path) {
		return []string{a.file()}
	}
	for _, part := range r.rest {
		if part.reference != nil {
			paths = append(paths, part.reference.Files(origin)...)
		}
	}
	return paths
}

func (a address) readsFile() bool {
	return a.scheme == "file" || a.scheme == "sops" && a.option("key_type") != "base64"
}
