package cluster

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/net"
)

const (
	maxTries     = 5
	firstBackoff = 100 * time.Millisecond
	// firstStall is how long a read may take before it is sent again. Later tries get the server's own limit.
	firstStall = 15 * time.Second
	// failedWebhook marks an internal error that is not retried, because each try would wait for the webhook's timeout.
	// Only its text differs from other internal errors:
	// https://github.com/kubernetes/apiserver/blob/v0.37.1/pkg/util/webhook/error.go
	failedWebhook = "failed calling webhook"
)

// backOff waits before the next try, and reports whether there is to be one.
func backOff(ctx context.Context, try int) bool {
	if try >= maxTries {
		return false
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(firstBackoff << try):
		return true
	}
}

// discoveryKey marks the requests of discovery. A server without the aggregated form is asked for
// each group, and one whose own server is down, a metrics server say, must not hold up the rest.
type discoveryKey struct{}

func isDownGroup(request *http.Request, status int) bool {
	isDiscovery := request.Context().Value(discoveryKey{}) != nil
	return status == http.StatusServiceUnavailable && isDiscovery && strings.Contains(request.URL.Path, "/apis/")
}

// retrier repeats a failed request if that request is certain to have changed nothing. It wraps the
// transport that adds credentials, so that a second try gets the token that a plugin has renewed.
// An answer with Retry-After is left to client-go, which obeys it.
type retrier struct {
	next        http.RoundTripper
	kubeContext string
}

func (r retrier) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	readOnly := isReadOnly(request)
	var rejected, stalled bool
	start := time.Now()
	for try := 1; ; try++ {
		limitStall := readOnly && !stalled && request.Method == http.MethodGet
		response, err := r.next.RoundTrip(newAttempt(request, limitStall))
		var again bool
		switch {
		case err != nil:
			again = readOnly && isTransient(err) && (!stalled || !errors.Is(err, errStalled))
			stalled = stalled || errors.Is(err, errStalled)
		case response.StatusCode == http.StatusUnauthorized:
			if rejected {
				r.explainRejection(response)
			}
			again = !rejected
			rejected = true
		case response.Header.Get("Retry-After") == "":
			again = response.StatusCode == http.StatusTooManyRequests || readOnly && isPassingOutage(request, response)
		}
		if !again || !canRepeat(request, start, err) || !backOff(ctx, try) {
			return response, lastError(err, try)
		}
		if response != nil {
			_ = response.Body.Close() // it is not wanted
		}
	}
}

// errBroken stands for a broken connection once the tries are used up. client-go knows the original by its text, and
// would go through all the tries ten more times:
// https://github.com/kubernetes/client-go/blob/v0.37.1/rest/request.go
var errBroken = fmt.Errorf("the connection broke on each of %d tries", maxTries)

func lastError(err error, tries int) error {
	if tries == maxTries && (net.IsConnectionReset(err) || net.IsProbableEOF(err) || net.IsHTTP2ConnectionLost(err)) {
		return errBroken
	}
	return err
}

// canRepeat reports whether a request that began at start has the body and the time for another try.
func canRepeat(request *http.Request, start time.Time, err error) bool {
	if request.Method == http.MethodGet {
		return !errors.Is(err, errUnanswered)
	}
	return (request.Body == nil || request.GetBody != nil) && hasTimeToRepeat(request.Context(), start, err)
}

// newAttempt copies a request for one try. With limitStall, the try ends after firstStall.
func newAttempt(request *http.Request, limitStall bool) *http.Request {
	ctx := request.Context()
	if limitStall {
		ctx = context.WithValue(ctx, stallKey{}, firstStall)
	}
	attempt := request.Clone(ctx)
	if request.GetBody != nil {
		attempt.Body, _ = request.GetBody() // client-go's bodies are in memory
	}
	return attempt
}

// isReadOnly reports whether a request is a dry run, or a read that is not a stream.
func isReadOnly(request *http.Request) bool {
	isStream := isWatch(request) || strings.HasSuffix(request.URL.Path, "/log")
	return request.Method == http.MethodGet && !isStream || request.URL.Query().Has("dryRun")
}

// isPassingOutage reports whether an answer is a server error that may be gone at the next try.
func isPassingOutage(request *http.Request, response *http.Response) bool {
	body, _ := response.Body.(buffered)
	return isOutage(response.StatusCode) && !bytes.Contains(body.text, []byte(failedWebhook)) && !isDownGroup(request, response.StatusCode)
}

// explainRejection replaces the body of a 401 answer with one that has the remedy, so that every caller's error shows it.
func (r retrier) explainRejection(response *http.Response) {
	_ = response.Body.Close() // it says only "Unauthorized"
	text := fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Unauthorized","code":401,"message":%q}`,
		fmt.Sprintf("the server %s of context %q; log in again", ErrRejected, r.kubeContext))
	response.Header.Set("Content-Type", "application/json")
	response.Body = buffered{bytes.NewReader(text), text}
	response.ContentLength = int64(len(text))
}

func isOutage(status int) bool {
	return status >= http.StatusInternalServerError && status != http.StatusNotImplemented
}

// isTransient reports whether a request that got no answer may get one the next time.
// client-go gives the failure of a credential plugin no type:
// https://github.com/kubernetes/client-go/blob/v0.37.1/plugin/pkg/client/auth/exec/exec.go
func isTransient(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return !untrusted && !errors.Is(err, errSilent) && !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded) &&
		!strings.Contains(err.Error(), "getting credentials")
}

// mayHaveApplied reports whether a write may have taken effect although it returned an error.
func mayHaveApplied(err error) bool {
	if status, answered := errors.AsType[*apierrors.StatusError](err); answered {
		return isOutage(int(status.ErrStatus.Code)) && !strings.Contains(err.Error(), failedWebhook)
	}
	return err != nil && isTransient(err)
}

// RetryIdempotent repeats a write until the server answers it. The write must be safe to repeat:
// it has a precondition, or it leaves the same result each time.
func RetryIdempotent(ctx context.Context, write func() error) error {
	return RetryUnlessApplied(ctx, write, func() (bool, error) { return false, nil })
}

// RetryUnlessApplied makes a write. If the answer is lost, it calls applied to learn whether the write took effect,
// and repeats it only if not. It also asks after a repeat has conflicted, since the first try may have arrived late.
func RetryUnlessApplied(ctx context.Context, write func() error, applied func() (bool, error)) error {
	start := time.Now()
	for try := 1; ; try++ {
		err := write()
		conflicted := try > 1 && (apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err))
		if !mayHaveApplied(err) && !conflicted {
			return err
		}
		again := !conflicted && hasTimeToRepeat(ctx, start, err) && backOff(ctx, try)
		if done, checkErr := applied(); done {
			return nil
		} else if checkErr != nil || !again {
			return err
		}
	}
}
