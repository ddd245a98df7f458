package cluster

import (
	"context"
	"net/http"
	"sync"

	"github.com/keelson/keelson/pkg/internal/memo"
)

// logins records which credential plugins have had their first run, by the name of the program.
type logins = memo.Map[string, struct{}]

// loginKey marks a request that is only to pass through the credentials, and is never sent.
type loginKey struct{}

// newLogin returns a function that runs a kubeconfig's plugin, once. A program's first run is made
// alone: it may prompt for a code or open a browser, and the others then find its session.
func (k *Kubeconfigs) newLogin(program, host string, client *http.Client) func(context.Context) error {
	var once sync.Once
	var err error
	return func(ctx context.Context) error {
		run := func() { err = fetchCredentials(ctx, client, host) }
		_, _ = k.logins.Do(program, func() (struct{}, error) { // the outcome is this client's own
			once.Do(run)
			return struct{}{}, nil
		})
		once.Do(run)
		return err
	}
}

// fetchCredentials makes client-go run the credential plugin. The transport answers the request without sending it.
func fetchCredentials(ctx context.Context, client *http.Client, host string) error {
	request, err := http.NewRequestWithContext(context.WithValue(ctx, loginKey{}, true), http.MethodHead, host, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}
