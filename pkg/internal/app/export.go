package app

import (
	"cmp"
	"context"
	"fmt"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/argocd"
	"github.com/keelson/keelson/pkg/internal/bundles"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
)

// ExportOptions say what goes into an argocd-cm.
type ExportOptions struct {
	Bundles   []bundles.Ref
	OpenLibs  bool
	Namespace string
}

// Export compiles an argocd-cm: from the given bundles, else as the state's `argocd:` says,
// else from the state's bundles, else from all that are shipped.
func (a *App) Export(ctx context.Context, options ExportOptions) (string, error) {
	var config model.ArgoCD
	refs, namespace := options.Bundles, ""
	if len(refs) == 0 {
		w, err := a.openIfAny(ctx)
		if err == nil {
			config, namespace, err = w.exported()
		}
		if err != nil {
			return "", err
		}
		for _, ref := range config.Bundles {
			refs = append(refs, bundleRef(ref))
		}
	}
	var loaded []*health.Bundle
	var problems errlist.List
	for _, ref := range refs {
		ref.OpenLibs = ref.OpenLibs || options.OpenLibs
		bundle, err := bundles.LoadChecked(ctx, ref)
		loaded = append(loaded, bundle)
		problems.Add(err)
	}
	if problems.Len() > 0 {
		return "", problems.Err()
	}
	if _, err := health.NewChecker(loaded...); err != nil {
		return "", err
	}
	data, err := argocd.Compile(loaded, config, argocd.Base{})
	return argocd.ConfigMap(data, cmp.Or(options.Namespace, namespace)), err
}

// exported takes a nil workspace for a folder with no state.
func (w *workspace) exported() (config model.ArgoCD, namespace string, err error) {
	var first *model.Target
	if w != nil {
		for _, target := range w.selected.Targets {
			switch own := target.Options.ArgoCD; {
			case own == nil:
			case first == nil:
				first = target
			case own.Position != first.Options.ArgoCD.Position:
				message := fmt.Sprintf("both %s and %s have argocd:; choose one with --cluster or -l", first.ID, target.ID)
				return config, "", &UsageError{message}
			}
		}
		config.Bundles = w.state.Bundles
	}
	if first != nil {
		return *first.Options.ArgoCD, first.ID.Namespace, nil
	}
	config.Bundles = orShipped(config.Bundles)
	return config, "", nil
}
