package simulate

import (
	"bufio"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Network is the proxy through which an API server reaches Services, pods and
// nodes. It forwards nothing: it answers for all of them itself.
type Network struct {
	listener net.Listener
	server   *http.Server
}

// StartNetwork listens on a free loopback port. The PEM key pair serves the proxy,
// and stands in for a backend's with the callers that do not verify it.
func StartNetwork(cert, key []byte) (*Network, error) {
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("listen for the pod network: %w", err)
	}
	// A caller that does verify fails the handshake, and logs that itself.
	server := &http.Server{Handler: backends(), ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	// The API server speaks TLS to the proxy, and again inside the tunnel.
	config := &tls.Config{Certificates: []tls.Certificate{pair}}
	go func() { _ = server.Serve(tls.NewListener(tunnels{tls.NewListener(listener, config)}, config)) }()
	return &Network{listener: listener, server: server}, nil
}

// URL is the proxy's address.
func (n *Network) URL() string { return "https://" + n.listener.Addr().String() }

// Stop closes the port and every tunnel.
func (n *Network) Stop() {
	_ = n.server.Close()
	_ = n.listener.Close() // Serve may not have taken it over yet.
}

func backends() http.Handler {
	mux := http.NewServeMux()
	// An aggregated API with no resources is Available, and discovery stays whole.
	mux.HandleFunc("GET /apis/{group}/{version}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(metav1.APIResourceList{
			TypeMeta:     metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"},
			GroupVersion: r.PathValue("group") + "/" + r.PathValue("version"),
			APIResources: []metav1.APIResource{},
		})
	})
	mux.HandleFunc("GET /containerLogs/", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "No container runs in the sandbox, so there is no log.")
	})
	return mux
}

// tunnels accepts connections that begin with an HTTP CONNECT request.
type tunnels struct{ net.Listener }

func (t tunnels) Accept() (net.Conn, error) {
	conn, err := t.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &tunnel{Conn: conn}, nil
}

// tunnel grants the request at its first read, so that a silent caller cannot block Accept.
type tunnel struct {
	net.Conn
	reader *bufio.Reader
}

func (t *tunnel) Read(p []byte) (int, error) {
	if t.reader == nil {
		t.reader = bufio.NewReader(t.Conn)
		if _, err := http.ReadRequest(t.reader); err != nil {
			return 0, err
		}
		if _, err := io.WriteString(t.Conn, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
			return 0, err
		}
	}
	return t.reader.Read(p)
}
