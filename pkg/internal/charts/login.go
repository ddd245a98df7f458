package charts

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"

	"helm.sh/helm/v3/pkg/helmpath"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
)

// storedLogin finds what `helm registry login` or `docker login` saved. A store that
// cannot be read must not stand in the way of a public chart.
func (s *Store) storedLogin(ctx context.Context, host string) (auth.Credential, error) {
	helmConfig := cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry", "config.json"))
	for _, source := range []struct {
		owner string
		open  func(credentials.StoreOptions) (*credentials.DynamicStore, error)
	}{
		{"Helm", func(o credentials.StoreOptions) (*credentials.DynamicStore, error) {
			return credentials.NewStore(helmConfig, o)
		}},
		{"Docker", credentials.NewStoreFromDocker},
	} {
		login := auth.EmptyCredential
		store, err := source.open(credentials.StoreOptions{})
		if err == nil {
			login, err = credentials.Credential(store)(ctx, host)
		}
		switch {
		case err == nil && login != auth.EmptyCredential:
			return login, nil
		case err != nil && !errors.Is(err, io.EOF) && ctx.Err() == nil:
			// The error is not shown: it can quote the stored password.
			s.warn("%s's stored login for %s cannot be read, so it is not used; check its config.json and credential helper",
				source.owner, host)
		}
	}
	return auth.EmptyCredential, nil
}
