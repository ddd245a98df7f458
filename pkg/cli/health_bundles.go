package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/bundles"
	"github.com/keelson/keelson/pkg/internal/errlist"
)

// bundleChoice is how a command line picks bundles.
type bundleChoice struct {
	// names are shipped bundles or folders.
	names    []string
	openLibs bool
}

func (c *bundleChoice) addOpenLibs(command *cobra.Command) {
	command.Flags().BoolVar(&c.openLibs, "open-libs", false, "give every script the libraries string, math and os, as useOpenLibs does")
}

// load returns the bundles that were named, else the state's, else the shipped ones.
func (c *bundleChoice) load(ctx context.Context, a *app.App) ([]*health.Bundle, error) {
	var refs []bundles.Ref
	var err error
	if len(c.names) > 0 {
		refs, err = namedBundles(a, c.names)
	} else {
		refs, err = a.BundleRefs(ctx)
		if len(refs) == 0 {
			refs = shippedBundles()
		}
	}
	if err != nil {
		return nil, err
	}
	for i := range refs {
		refs[i].OpenLibs = refs[i].OpenLibs || c.openLibs
	}
	return loadBundleRefs(refs)
}

func namedBundles(a *app.App, names []string) ([]bundles.Ref, error) {
	var refs []bundles.Ref
	for _, name := range names {
		ref := bundles.Ref{Name: name}
		info, err := os.Stat(name)
		switch exists := err == nil; {
		case slices.Contains(bundles.Shipped(), name):
			if exists && info.IsDir() {
				a.Warn(fmt.Sprintf("%s is the shipped bundle; write ./%s for the folder", name, name))
			}
		case exists || strings.ContainsRune(filepath.ToSlash(name), '/'):
			dir, err := filepath.Abs(name)
			if err != nil {
				return nil, err
			}
			ref = bundles.Ref{Dir: dir}
		}
		if !slices.ContainsFunc(refs, func(other bundles.Ref) bool { return other.Name == ref.Name && other.Dir == ref.Dir }) {
			refs = append(refs, ref)
		}
	}
	return refs, nil
}

func shippedBundles() []bundles.Ref {
	var refs []bundles.Ref
	for _, name := range bundles.Shipped() {
		refs = append(refs, bundles.Ref{Name: name})
	}
	return refs
}

func loadBundleRefs(refs []bundles.Ref) ([]*health.Bundle, error) {
	var loaded []*health.Bundle
	var errs errlist.List
	for _, ref := range refs {
		bundle, err := bundles.Load(ref)
		errs.Add(err)
		loaded = append(loaded, bundle)
	}
	if errs.Len() > 0 {
		return nil, errs.Err()
	}
	return loaded, nil
}

// completeBundles offers the shipped names; the shell falls back to paths.
func completeBundles(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	names := slices.DeleteFunc(bundles.Shipped(), func(name string) bool { return !strings.HasPrefix(name, typed) })
	return names, cobra.ShellCompDirectiveDefault
}
