package charts

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
)

// answerError is about an answer other than success.
type answerError struct {
	error
	status int
}

// statusError explains an answer other than success. The detail is the server's own message, or empty.
func statusError(from origin, address string, status int, detail string) error {
	remedy := "check the address"
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		remedy = credentialsRemedy(from, address)
	case status == http.StatusTooManyRequests:
		remedy = "its rate limit was reached, so try again later, or use credentials or a mirror"
	case status == http.StatusProxyAuthRequired:
		remedy = "put the proxy's user:password@ in HTTP_PROXY, or the host in NO_PROXY"
	case status >= 500:
		remedy = "the fault is the server's, so try again later"
	}
	return answerError{fmt.Errorf("%s answered %d %s%s; %s", printable(address), status, http.StatusText(status), detail, remedy), status}
}

func credentialsRemedy(from origin, address string) string {
	anonymous := from.username == "" && from.password == ""
	switch {
	case from.mirror:
		return "check the user:password@ in KEELSON_CHART_MIRROR"
	case anonymous && from.isRegistry():
		return "check the chart's name; " +
			"if it is private, give its repository a username and password in the state, or run `helm registry login`"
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

// innermost returns the cause of a file error, without the operation and the path.
func innermost(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
