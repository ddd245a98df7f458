package main

import (
	"bufio"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// repository is a Helm repository that counts what is fetched.
type repository struct {
	*httptest.Server
	downloads, indexes atomic.Int64
}

func serveCharts(dir string) *repository {
	r := &repository{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if strings.HasSuffix(request.URL.Path, ".tgz") {
			r.downloads.Add(1)
		} else {
			r.indexes.Add(1)
		}
		http.FileServer(http.Dir(dir)).ServeHTTP(w, request)
	}))
	return r
}

// sandbox is five clusters, each of which can also be reached through a proxy that counts and delays.
type sandbox struct {
	direct, proxied  string
	requests, writes atomic.Int64
	delay            atomic.Int64
	stops            []func()
}

func (s *sandbox) stop() {
	for s != nil && len(s.stops) > 0 {
		s.stops[len(s.stops)-1]()
		s.stops = s.stops[:len(s.stops)-1]
	}
}

// emptyClusters replaces the sandbox with a new one.
func (b *bench) emptyClusters() {
	b.sandbox.stop()
	b.sandbox = &sandbox{direct: b.path("clusters", "kubeconfig"), proxied: b.path("proxied")}
	if b.err != nil {
		return
	}
	cmd := exec.Command(b.path("sandbox"), "serve", "--dir", b.path("clusters"))
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	b.check(errors.Join(inErr, outErr, cmd.Start()))
	if b.err != nil {
		return
	}
	b.sandbox.stops = append(b.sandbox.stops, func() { _, _ = stdin.Close(), cmd.Wait() })
	if line, _ := bufio.NewReader(stdout).ReadString('\n'); line != "ready\n" {
		b.sandbox.stop()
		b.check(errors.New("the sandbox did not start: " + stderr.String()))
		return
	}
	b.check(b.sandbox.startProxies())
}

func (s *sandbox) startProxies() error {
	config, err := clientcmd.LoadFromFile(s.direct)
	if err != nil {
		return err
	}
	for name, context := range config.Contexts {
		client, err := clientcmd.NewNonInteractiveClientConfig(*config, name, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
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
		proxy.Transport, err = rest.TransportFor(client)
		if err != nil {
			return err
		}
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			s.requests.Add(1)
			if r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") {
				s.writes.Add(1)
			}
			time.Sleep(time.Duration(s.delay.Load()))
			proxy.ServeHTTP(w, r)
		}))
		server.EnableHTTP2 = true
		server.Config.ErrorLog = proxy.ErrorLog
		server.StartTLS()
		s.stops = append(s.stops, server.Close)
		cluster := config.Clusters[context.Cluster]
		cluster.Server = server.URL
		cluster.CertificateAuthorityData = nil
		cluster.CertificateAuthority = ""
		cluster.InsecureSkipTLSVerify = true
	}
	_ = os.Remove(s.proxied) // it is an earlier sandbox's, if it is there
	return clientcmd.WriteToFile(*config, s.proxied)
}
