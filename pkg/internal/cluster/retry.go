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
)

const (
	maxTries     = 5
	firstBackoff = 100 * time.Millisecond
	// firstStall is how long a read may take before it is sent again. Later tries get the server's own limit.
	firstStall = 15 * time.Second
	// failedWebhook marks an error that is the cluster's settled answer, and slow to repeat.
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
	return status == http.StatusServiceUnavailable && request.Context().Value(discoveryKey{}) != nil && strings.Contains(request.URL.Path, "/apis/")
}

// retrier sends again what is certain to have changed nothing. It lies outside the credentials,
// so that a second try gets the token that a plugin has renewed. An answer with Retry-After is
// left to client-go, which obeys it.
type retrier struct {
	next    http.RoundTripper
	context string
}

func (r retrier) RoundTrip(request *http.Request) (*http.Response, error) {
	harmless := request.Method == http.MethodGet && !isWatch(request) && !strings.HasSuffix(request.URL.Path, "/log") || request.URL.Query().Has("dryRun")
	ctx, rejected, stalled := request.Context(), false, false
	for try := 1; ; try++ {
		attempt := request.Clone(ctx)
		if harmless && !stalled && request.Method == http.MethodGet {
			attempt = attempt.WithContext(context.WithValue(ctx, stallKey{}, firstStall))
		}
		if request.GetBody != nil {
			attempt.Body, _ = request.GetBody() // client-go's bodies are in memory
		}
		response, err := r.next.RoundTrip(attempt)
		var again bool
		switch {
		case err != nil:
			again = harmless && isTransient(err) && (!stalled || !errors.Is(err, errStalled))
			stalled = stalled || errors.Is(err, errStalled)
		case response.StatusCode == http.StatusUnauthorized:
			if again, rejected = !rejected, true; !again {
				r.explainRejection(response)
			}
		case response.Header.Get("Retry-After") == "":
			body, _ := response.Body.(buffered)
			settled := bytes.Contains(body.text, []byte(failedWebhook)) || isDownGroup(request, response.StatusCode)
			again = response.StatusCode == http.StatusTooManyRequests || harmless && isOutage(response.StatusCode) && !settled
		}
		if !again || request.Body != nil && request.GetBody == nil || !backOff(ctx, try) {
			return response, err
		}
		if response != nil {
			_ = response.Body.Close() // it is not wanted
		}
	}
}

// explainRejection puts the remedy where every caller's error will have it.
func (r retrier) explainRejection(response *http.Response) {
	_ = response.Body.Close() // it says only "Unauthorized"
	text := fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Unauthorized","code":401,"message":%q}`,
		fmt.Sprintf("the server %s of context %q; log in again", ErrRejected, r.context))
	response.Header.Set("Content-Type", "application/json")
	response.Body, response.ContentLength = buffered{bytes.NewReader(text), text}, int64(len(text))
}

func isOutage(status int) bool {
	return status >= http.StatusInternalServerError && status != http.StatusNotImplemented
}

// isTransient reports whether a request that got no answer may get one the next time.
func isTransient(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return !untrusted && !errors.Is(err, errSilent) && !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded) &&
		!strings.Contains(err.Error(), "getting credentials")
}

// lost reports whether a write may have been made although it failed.
func lost(err error) bool {
	if status, answered := errors.AsType[*apierrors.StatusError](err); answered {
		return isOutage(int(status.ErrStatus.Code)) && !strings.Contains(err.Error(), failedWebhook)
	}
	return err != nil && isTransient(err)
}

// RetryIdempotent makes a write that cannot take effect twice, because it has a precondition or leaves
// the same result, until it is answered.
func RetryIdempotent(ctx context.Context, write func() error) error {
	return RetryUnlessApplied(ctx, write, func() (bool, error) { return false, nil })
}

// RetryUnlessApplied makes a write. If its answer is lost, it is repeated only after landed has found that
// it was not made. A repeat that clashes may have met the first, arriving late.
func RetryUnlessApplied(ctx context.Context, write func() error, landed func() (bool, error)) error {
	for try := 1; ; try++ {
		err := write()
		clashed := try > 1 && (apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err))
		if !lost(err) && !clashed {
			return err
		}
		again := !clashed && backOff(ctx, try)
		if done, checkErr := landed(); done {
			return nil
		} else if checkErr != nil || !again {
			return err
		}
	}
}
