package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// route is a way to reach the clusters, and the name of its kubeconfig.
type route string

const (
	direct route = "direct"
	// counted goes through a proxy that counts the requests.
	counted route = "counted"
	// delayed goes through one that also adds latency to each.
	delayed route = "delayed"

	latency = 50 * time.Millisecond
)

// sandbox is a set of running clusters.
type sandbox struct {
	dir              string
	pid              int
	requests, writes atomic.Int64
	stops            []func()
}

func (s *sandbox) kubeconfig(via route) string {
	return filepath.Join(s.dir, string(via)+".kubeconfig")
}

func (s *sandbox) stop() {
	for _, stop := range slices.Backward(s.stops) {
		stop()
	}
	s.stops = nil
}

func (s *sandbox) running() bool { return len(s.stops) > 0 }

// startSandbox starts empty clusters. Beside their own contexts, it adds that many named c0, c1 and so on, which share them.
func (b *bench) startSandbox(name string, contexts int) *sandbox {
	s := &sandbox{dir: b.path(name, fmt.Sprint("sandbox", len(b.sandboxes)))}
	if b.err != nil {
		return s
	}
	b.sandboxes = append(b.sandboxes, s)
	cmd := exec.Command(b.path("bin", "sandbox"), "serve", "--dir", s.dir, "--clusters", strings.Join(b.clusters, ","))
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	b.check(errors.Join(inErr, outErr, cmd.Start()))
	if b.err != nil {
		return s
	}
	s.pid = cmd.Process.Pid
	s.stops = append(s.stops, func() { _, _ = stdin.Close(), cmd.Wait() })
	if line, _ := bufio.NewReader(stdout).ReadString('\n'); line != "ready\n" {
		s.stop()
		b.check(errors.New("the sandbox did not start: " + stderr.String()))
		return s
	}
	for _, via := range []route{direct, counted, delayed} {
		b.check(s.writeKubeconfig(via, b.clusters, contexts))
	}
	return s
}

func (s *sandbox) writeKubeconfig(via route, clusters []string, contexts int) error {
	config, err := clientcmd.LoadFromFile(filepath.Join(s.dir, "kubeconfig"))
	if err != nil {
		return err
	}
	if via != direct {
		for _, name := range clusters {
			if err := s.startProxy(config, name, via); err != nil {
				return err
			}
		}
	}
	for i := range contexts {
		config.Contexts[fmt.Sprint("c", i)] = config.Contexts[clusters[i%len(clusters)]]
	}
	return clientcmd.WriteToFile(*config, s.kubeconfig(via))
}

// startProxy puts a proxy in front of a context's cluster, and points the kubeconfig at it.
func (s *sandbox) startProxy(config *api.Config, context string, via route) error {
	client, err := clientcmd.NewNonInteractiveClientConfig(*config, context, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return err
	}
	address, err := url.Parse(client.Host)
	if err != nil {
		return err
	}
	proxy := httputil.NewSingleHostReverseProxy(address)
	proxy.FlushInterval = -1
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	// Compression is for the client to ask for and to undo.
	client.DisableCompression = true
	proxy.Transport, err = rest.TransportFor(client)
	if err != nil {
		return err
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		if r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") {
			s.writes.Add(1)
		}
		if via == delayed {
			time.Sleep(latency)
		}
		proxy.ServeHTTP(w, r)
	}))
	server.EnableHTTP2 = true
	server.Config.ErrorLog = proxy.ErrorLog
	server.StartTLS()
	s.stops = append(s.stops, server.Close)
	cluster := config.Clusters[config.Contexts[context].Cluster]
	cluster.Server = server.URL
	cluster.CertificateAuthorityData = nil
	cluster.CertificateAuthority = ""
	cluster.InsecureSkipTLSVerify = true
	return nil
}

// settle waits for the control planes to finish what earlier work left them, so that the next run does not pay for it.
func (b *bench) settle() {
	const window, patience = 500 * time.Millisecond, time.Minute
	deadline := time.Now().Add(patience)
	for _, s := range b.sandboxes {
		for s.running() && b.err == nil {
			before := treeCPU(s.pid)
			b.sleep(window)
			if treeCPU(s.pid)-before < window/4 {
				break
			}
			if time.Now().After(deadline) {
				b.note("The control planes are still busy after %s; the next run starts all the same.", patience)
				return
			}
		}
	}
}
