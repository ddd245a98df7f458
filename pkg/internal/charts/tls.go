package charts

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/keelson/keelson/pkg/internal/textfile"
)

type tlsSettings struct {
	caFile, certFile, keyFile string
	skipVerify                bool
}

func (t tlsSettings) config() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: t.skipVerify}
	if t.caFile != "" {
		pem, err := textfile.Read(t.caFile)
		if err != nil {
			return nil, fmt.Errorf("caFile %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("caFile %s holds no PEM certificate", textfile.Display(t.caFile))
		}
	}
	if t.certFile != "" || t.keyFile != "" {
		if t.certFile == "" || t.keyFile == "" {
			return nil, errors.New("a client certificate needs both certFile and keyFile")
		}
		cert, certErr := textfile.Read(t.certFile)
		key, keyErr := textfile.Read(t.keyFile)
		if err := cmp.Or(certErr, keyErr); err != nil {
			return nil, fmt.Errorf("client certificate %w", err)
		}
		pair, err := tls.X509KeyPair(cert, key)
		if err != nil {
			return nil, fmt.Errorf("certFile %s and keyFile %s: %w", textfile.Display(t.certFile), textfile.Display(t.keyFile), err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// tlsRemedy is empty unless the error is a failed handshake.
func tlsRemedy(err error, from origin) string {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	notTLS = notTLS || errors.Is(err, http.ErrSchemeMismatch)
	op, isOp := errors.AsType[*net.OpError](err)
	switch {
	case untrusted:
		return "declare the repository with a caFile that holds the certificate of its authority, and check the host's name"
	case notTLS && from.isRegistry():
		return "for a registry without TLS, set plainHttp: true"
	case notTLS:
		return "for a server without TLS, use an http:// address"
	case isOp && op.Op == "remote error":
		return "if the server wants a client certificate, check the repository's certFile and keyFile"
	default:
		return ""
	}
}
