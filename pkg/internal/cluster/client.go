package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/keelson/keelson/pkg/internal/model"
)

// FieldManager is Helm's own, so that Helm 4 can take our fields over without conflicts.
const FieldManager = "helm"

// ErrRejected is in the error of a Connect that the server answered with Unauthorized.
var ErrRejected = errors.New("rejected the credentials")

// Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	Cluster *model.Cluster
	Host    string
	// UID is the uid of the namespace kube-system. Connect sets it, if the user may read that namespace.
	UID string

	Core     corev1.CoreV1Interface
	Leases   coordinationv1.CoordinationV1Interface
	Metadata metadata.Interface

	rest      *rest.RESTClient
	specs     *specs
	dynamic   dynamic.Interface
	discovery *discovery.DiscoveryClient

	// login is nil unless the kubeconfig has a credential plugin.
	login func(context.Context) error

	refreshing     sync.Mutex
	refreshBegan   time.Time
	apis           atomic.Pointer[APIs]
	cannotListCRDs atomic.Bool
}

// Open builds a client from the kubeconfig. It makes no request.
func (k *Kubeconfigs) Open(cluster *model.Cluster, userAgent string, log *slog.Logger) (*Client, error) {
	config, err := k.restConfig(*cluster)
	if err != nil {
		return nil, err
	}
	address, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, fmt.Errorf("context %q: %w", cluster.Context, err)
	}
	// Requests are bounded by the transport, for the cluster as a whole.
	config.QPS = -1
	config.UserAgent = userAgent
	config.WarningHandlerWithContext = warningHandler{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return newTransport(next, address, log.With("cluster", cluster.Name))
	})
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("context %q: %w", cluster.Context, err)
	}
	httpClient.Transport = retrier{next: httpClient.Transport, kubeContext: cluster.Context}
	c := &Client{Cluster: cluster, Host: config.Host, specs: &k.specs}
	if config.ExecProvider != nil {
		c.login = k.newLogin(config.ExecProvider.Command, address.String(), httpClient)
	}
	var errs [6]error
	c.dynamic, errs[0] = dynamic.NewForConfigAndClient(config, httpClient)
	c.discovery, errs[1] = discovery.NewDiscoveryClientForConfigAndClient(config, httpClient)
	c.Core, errs[2] = corev1.NewForConfigAndClient(config, httpClient)
	c.Metadata, errs[3] = metadata.NewForConfigAndClient(config, httpClient)
	c.Leases, errs[4] = coordinationv1.NewForConfigAndClient(config, httpClient)
	raw := dynamic.ConfigFor(config)
	raw.GroupVersion = nil
	c.rest, errs[5] = rest.UnversionedRESTClientForConfigAndClient(raw, httpClient)
	return c, errors.Join(errs[:]...)
}

// Connect learns the cluster's version, APIs and UID.
func (c *Client) Connect(ctx context.Context) error {
	if c.login != nil {
		if err := c.login(ctx); err != nil {
			return c.unreachable(err)
		}
	}
	var wg sync.WaitGroup
	var version, minor string
	var apis *APIs
	var versionErr, apisErr, uidErr error
	wg.Go(func() {
		info, err := c.discovery.ServerVersionWithContext(ctx)
		if err != nil {
			versionErr = err
			return
		}
		version, minor = info.GitVersion, info.Minor
	})
	wg.Go(func() { apis, apisErr = c.discover(ctx) })
	wg.Go(func() {
		namespace, err := c.Core.Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
		if err != nil {
			uidErr = err
			return
		}
		c.UID = string(namespace.UID)
	})
	wg.Wait()
	switch {
	case apierrors.IsUnauthorized(versionErr) || apierrors.IsUnauthorized(uidErr):
		return fmt.Errorf("%s %w of context %q; log in again", c.Host, ErrRejected, c.Cluster.Context)
	case versionErr != nil:
		return c.unreachable(versionErr)
	case apisErr != nil:
		return c.unreachable(apisErr)
	case uidErr != nil && c.Cluster.UID != "":
		return fmt.Errorf("check the cluster's uid, which needs permission to get the namespace kube-system: %w", uidErr)
	}
	apis.Version = version
	apis.Minor = minor
	c.apis.Store(apis)
	return nil
}

func (c *Client) unreachable(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	return fmt.Errorf("cannot reach %s (context %q): %w", c.Host, c.Cluster.Context, err)
}

// Identity is the same for two clients of one cluster.
func (c *Client) Identity() string {
	if c.UID != "" {
		return c.UID
	}
	return c.Host
}

type warningsKey struct{}

// WithWarnings routes the server's warnings about requests made with the context.
func WithWarnings(ctx context.Context, warn func(string)) context.Context {
	return context.WithValue(ctx, warningsKey{}, warn)
}

type warningHandler struct{}

func (warningHandler) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	if warn, ok := ctx.Value(warningsKey{}).(func(string)); ok {
		warn(text)
	}
}
