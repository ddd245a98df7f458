package charts

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
)

// statusError explains an answer other than success.
func statusError(from origin, address string, status int) error {
	remedy := "check the address"
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		remedy = credentialsRemedy(from, address)
	case status == http.StatusTooManyRequests:
		remedy = "its rate limit was reached, so try again later, or use credentials or a mirror"
	case status >= 500:
		remedy = "the fault is the server's, so try again later"
	}
	return fmt.Errorf("%s answered %d %s; %s", printable(address), status, http.StatusText(status), remedy)
}

func credentialsRemedy(from origin, address string) string {
	anonymous := from.username == "" && from.password == ""
	switch {
	case from.mirror:
		return "check the user:password@ in KEELSON_CHART_MIRROR"
	case anonymous && from.isRegistry():
		return "check the chart's name; if it is private, give its repository a username and password in the state, or run `helm registry login`"
	case anonymous:
		return "give its repository a username and password in the state"
	case !from.isRegistry() && !from.passCredentials && !sameHost(address, from.url):
		return "the repository's credentials are not sent to another host unless it sets passCredentials: true"
	default:
		return "check the repository's username and password, and that they may read this chart"
	}
}

// connectionError explains a request that got no answer.
func connectionError(from origin, address string, err error) error {
	// A url.Error quotes the address with its query.
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, errTooLarge) {
		return fmt.Errorf("%s: %w", printable(address), err)
	}
	remedy := tlsRemedy(err, from)
	if remedy == "" {
		remedy = "check the address, the network and HTTPS_PROXY"
	}
	return fmt.Errorf("%s: %w; %s", printable(address), err, remedy)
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

// innermost returns the cause of a file error, without the operation and the path.
func innermost(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
