package cluster

import (
	"context"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/keelson/keelson/test/sandbox/internal/process"
)

// The components, as their logs are named.
const (
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	scheduler         = "kube-scheduler"
	simulation        = "kwok"
)

const bindAttempts = 5

// egressConfig sends what the API server addresses to a Service, pod or node to
// a proxy. Those addresses are made up here, but may be real on the host's network.
// The server insists on a client certificate for it, though the proxy asks for none.
const egressConfig = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
  - name: cluster
    connection:
      proxyProtocol: HTTPConnect
      transport:
        tcp:
          url: %q
          tlsConfig: {caBundle: %q, clientCert: %q, clientKey: %q}
`

// FreePort returns a loopback port that was free a moment ago.
func FreePort() (int, error) {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return 0, fmt.Errorf("find a free port: %w", err)
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

func (c *Cluster) writeServerFiles(proxyURL string) error {
	if err := os.MkdirAll(c.file(""), 0o700); err != nil {
		return err
	}
	for name, data := range map[string][]byte{
		"ca.crt":      c.credentials.authority,
		"serving.crt": c.credentials.servingCert,
		"serving.key": c.credentials.servingKey,
		"signing.key": c.credentials.signingKey,
		"tokens.csv":  []byte(c.credentials.token + ",admin,admin,system:masters\n"),
		"egress.yaml": fmt.Appendf(nil, egressConfig, proxyURL, c.file("ca.crt"), c.file("serving.crt"), c.file("serving.key")),
	} {
		if err := os.WriteFile(c.file(name), data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// startAPIServer tries another port when one is taken between its choice and the
// server's bind; the server cannot be handed a socket or asked to choose.
func (c *Cluster) startAPIServer(ctx context.Context) error {
	for attempt := 1; ; attempt++ {
		err := c.tryAPIServer(ctx)
		if err == nil || attempt == bindAttempts || !strings.Contains(err.Error(), "address already in use") {
			return err
		}
	}
}

func (c *Cluster) tryAPIServer(ctx context.Context) error {
	port, err := c.PickPort()
	if err != nil {
		return err
	}
	c.url = "https://" + net.JoinHostPort(loopback, strconv.Itoa(port))
	client, err := kubernetes.NewForConfig(c.restConfig())
	if err != nil {
		return err
	}
	child, err := process.Start(c.log(apiServer), c.Programs.APIServer, c.apiServerFlags(port)...)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { cancel(child.ExitError()) }()
	err = c.await(ctx, "the API server", apiServer, func() error {
		return client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
	if err != nil {
		child.Kill()
		return err
	}
	c.supervise(child)
	return nil
}

func (c *Cluster) apiServerFlags(port int) []string {
	return []string{
		"--bind-address=" + loopback,
		"--advertise-address=" + loopback,
		"--secure-port=" + strconv.Itoa(port),
		"--tls-cert-file=" + c.file("serving.crt"),
		"--tls-private-key-file=" + c.file("serving.key"),
		"--etcd-servers=" + c.EtcdURL,
		"--etcd-prefix=/" + c.Name,
		"--token-auth-file=" + c.file("tokens.csv"),
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.file("signing.key"),
		"--service-account-signing-key-file=" + c.file("signing.key"),
		"--service-cluster-ip-range=10.96.0.0/16",
		"--egress-selector-config-file=" + c.file("egress.yaml"),
		"--allow-privileged",
		// A loopback address is not a valid endpoint of the kubernetes Service.
		"--endpoint-reconciler-type=none",
		// Only the node lifecycle controller, which is off, would lift this plugin's taint.
		"--disable-admission-plugins=TaintNodesByCondition",
		// These use CPU while idle, and a sandbox needs no fairness between its clients.
		"--enable-priority-and-fairness=false",
		"--etcd-count-metric-poll-period=0",
		"--etcd-db-metric-poll-interval=0",
		"--profiling=false",
	}
}

func (c *Cluster) startControllers() error {
	config := kubeconfig(c)
	config.CurrentContext = c.Name
	if err := clientcmd.WriteToFile(config, c.file("kubeconfig")); err != nil {
		return err
	}
	err := c.startController(controllerManager, c.Programs.ControllerManager,
		"--root-ca-file="+c.file("ca.crt"),
		"--service-account-private-key-file="+c.file("signing.key"),
		// Without the first, nodes need no heartbeat and survive a laptop's sleep.
		// The second would wait for a CSI driver.
		"--controllers=*,-nodelifecycle,-attachdetach",
		// The default is under /usr, and is created if it is missing.
		"--flex-volume-plugin-dir="+c.file("flex"),
	)
	if err != nil {
		return err
	}
	return c.startController(scheduler, c.Programs.Scheduler)
}

func (c *Cluster) startController(component, program string, flags ...string) error {
	child, err := process.Start(c.log(component), program, append(flags,
		"--kubeconfig="+c.file("kubeconfig"),
		"--secure-port=0",
		"--leader-elect=false",
		"--kube-api-qps=500",
		"--kube-api-burst=1000",
	)...)
	if err != nil {
		return err
	}
	c.supervise(child)
	return nil
}
