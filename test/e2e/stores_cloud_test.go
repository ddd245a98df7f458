package e2e

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"
)

// The clouds' own clients talk to servers that the stories start, with made-up credentials.

// fetches checks what a reference gives, and that a diff hides it.
func (s *story) fetches(reference, want string) {
	s.t.Helper()
	s.usesReference(reference)
	s.equal(spell(s.ourRender()), "$NS/app {a:"+want+"}")
	s.ok("diff", "--debug").lacks(spellings(storedPassword)...)
}

func (s *story) cannotFetch(reference, why string) {
	s.t.Helper()
	s.usesReference(reference)
	s.fails("diff").has("keelson.yaml:5: a: "+reference, why).lacks("st0red")
}

func (s *story) usesReference(reference string) {
	s.echoChart("charts/app")
	s.state(fmt.Sprintf("app, values: [{a: %q}]", reference))
}

func TestAWSStores(t *testing.T) {
	s := newStory(t)
	const arn = "arn:aws:secretsmanager:eu-west-1:000000000000:secret:db"
	answers := map[string]any{
		"GetParameter /app/password": map[string]any{"Parameter": map[string]string{"Value": storedPassword}},
		"GetParameter /app/login":    map[string]any{"Parameter": map[string]string{"Value": loginJSON(storedPassword)}},
		"GetParametersByPath /app":   map[string]any{"Parameters": []map[string]string{{"Name": "/app/password", "Value": storedPassword}}},
		"GetSecretValue " + arn:      map[string]string{"SecretString": loginJSON(storedPassword)},
		"GetSecretValue text@OLD":    map[string]string{"SecretString": storedPassword},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Name, Path, SecretID, VersionStage string }
		_ = json.NewDecoder(r.Body).Decode(&request) // one that cannot be read is not found
		_, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
		answer := answers[strings.TrimSuffix(operation+" "+request.Name+request.Path+request.SecretID+"@"+request.VersionStage, "@")]
		if !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/") {
			answer = map[string]string{"__type": "AccessDeniedException"}
			w.WriteHeader(http.StatusBadRequest)
		} else if answer == nil {
			answer = map[string]string{"__type": "ResourceNotFoundException"}
			w.WriteHeader(http.StatusBadRequest)
		}
		_ = json.NewEncoder(w).Encode(answer)
	}))
	t.Cleanup(server.Close)
	for name, value := range map[string]string{
		"ENDPOINT_URL": server.URL, "EC2_METADATA_DISABLED": "true", "REGION": "eu-west-1",
		"ACCESS_KEY_ID": "made-up", "SECRET_ACCESS_KEY": "made-up",
	} {
		s.setenv("AWS_"+name, value)
	}
	s.fetches("ref+awsssm://app/password", storedPassword)
	s.fetches("ref+awsssm:///app#/password", storedPassword)
	s.fetches("ref+awsssm://app/login?mode=singleparam#/port", "5432")
	s.fetches("ref+awssecrets://"+arn+"#/password", storedPassword)
	s.fetches("ref+awssecrets://text?version_stage=OLD", storedPassword)
	s.cannotFetch("ref+awssecrets://text?version_stage=OLD#/password", "not a map")
	s.cannotFetch("ref+awssecrets://absent", "ResourceNotFoundException")
	s.cannotFetch("ref+awsssm://app/password?region=us-east-1", "AccessDeniedException")
	s.setenv("AWS_MAX_ATTEMPTS", "many")
	s.cannotFetch("ref+awsssm://app/password", "AWS_MAX_ATTEMPTS")
}

// serveAs answers for a host under .test, which does not exist. The story's programs reach it through a
// proxy that connects to nothing else. It returns the key of the host's certificate.
func (s *story) serveAs(host string, handler http.Handler) *rsa.PrivateKey {
	s.t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	s.check(err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: []string{host}, NotAfter: time.Now().Add(24 * time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	s.check(err)
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2 = true
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}
	server.StartTLS()
	s.t.Cleanup(server.Close)

	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Host != host+":443" {
			s.t.Errorf("a program asked for %s %s", r.Method, r.URL)
			w.WriteHeader(http.StatusForbidden)
			return
		}
		if err := tunnel(w, server.Listener.Addr().String()); err != nil {
			s.t.Error(err)
		}
	}))
	s.t.Cleanup(proxy.Close)
	s.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	s.setenv("SSL_CERT_FILE", filepath.Join(s.dir, "ca.pem"))
	s.setenv("HTTPS_PROXY", proxy.URL)
	s.setenv("HTTP_PROXY", proxy.URL)
	s.setenv("GCE_METADATA_HOST", proxy.Listener.Addr().String())
	return key
}

func tunnel(w http.ResponseWriter, address string) error {
	far, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer func() { _ = far.Close() }()
	near, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer func() { _ = near.Close() }()
	fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(near, far) }()
	_, _ = io.Copy(far, near) // it ends when the program does
	return nil
}

type googleSecrets struct {
	secretmanagerpb.UnimplementedSecretManagerServiceServer
}

func (googleSecrets) AccessSecretVersion(
	_ context.Context, request *secretmanagerpb.AccessSecretVersionRequest,
) (*secretmanagerpb.AccessSecretVersionResponse, error) {
	text, found := map[string]string{
		"projects/own/secrets/db/versions/latest": loginJSON(storedPassword),
		"projects/own/secrets/db/versions/1":      storedPassword + "\n",
	}[request.GetName()]
	switch {
	case !strings.HasPrefix(request.GetName(), "projects/own/"):
		return nil, grpcstatus.Error(codes.PermissionDenied, "not your project")
	case !found:
		return nil, grpcstatus.Error(codes.NotFound, "no such secret")
	}
	return &secretmanagerpb.AccessSecretVersionResponse{Payload: &secretmanagerpb.SecretPayload{Data: []byte(text)}}, nil
}

func TestGoogleSecretManager(t *testing.T) {
	s := newStory(t)
	service := grpc.NewServer()
	secretmanagerpb.RegisterSecretManagerServiceServer(service, googleSecrets{})
	key := s.serveAs("secretmanager.cloud.test", service)
	// In a universe other than Google's, the client signs its own tokens.
	s.write("account.json", asJSON(map[string]string{
		"type": "service_account", "universe_domain": "cloud.test", "client_email": "ci@cloud.test", "token_uri": "https://cloud.test",
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	}))
	s.setenv("GOOGLE_APPLICATION_CREDENTIALS", filepath.Join(s.dir, "account.json"))
	s.setenv("GOOGLE_CLOUD_UNIVERSE_DOMAIN", "cloud.test")

	s.fetches("ref+gcpsecrets://own/db#/password", storedPassword)
	s.fetches("ref+gcpsecrets://own/db?version=1&trim_nl=true", storedPassword)
	s.fetches("ref+gcpsecrets://own/absent?fallback_value=other", "other")
	s.fetches("ref+gcpsecrets://own/absent?optional=true", "")
	s.cannotFetch("ref+gcpsecrets://own/absent", "no such secret")
	s.cannotFetch("ref+gcpsecrets://own/db?version=1#/password", "not a map")
	s.cannotFetch("ref+gcpsecrets://theirs/db?optional=true&fallback_value=other", "not your project")
}

func TestAzureKeyVault(t *testing.T) {
	s := newStory(t)
	s.serveAs("own.vault.test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text, found := map[string]string{"/secrets/db/": loginJSON(storedPassword), "/secrets/db/1": storedPassword}[r.URL.Path]
		switch {
		case r.Header.Get("Authorization") != "Bearer made-up":
			w.Header().Set("WWW-Authenticate", `Bearer authorization="https://login.test/tenant", resource="https://vault.test"`)
			w.WriteHeader(http.StatusUnauthorized)
		case !found:
			http.Error(w, `{"error": {"code": "SecretNotFound"}}`, http.StatusNotFound)
		default:
			fmt.Fprint(w, asJSON(map[string]string{"value": text}))
		}
	}))
	// With this way to log in, the client asks no metadata service.
	s.setenv("AZKV_AUTH", "cli")
	s.script("bin/az", `echo '{"accessToken": "made-up", "expires_on": 4000000000}'`)
	s.setPath(filepath.Join(s.dir, "bin"))

	s.fetches("ref+azurekeyvault://own.vault.test/db#/password", storedPassword)
	s.fetches("ref+azurekeyvault://own.vault.test/db/1", storedPassword)
	s.cannotFetch("ref+azurekeyvault://own.vault.test/db/1#/password", "not a map")
	s.cannotFetch("ref+azurekeyvault://own.vault.test/absent", "SecretNotFound")
}
