package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestOnlyAReadOrADryRunIsReadOnly(t *testing.T) {
	for _, test := range []struct {
		method, path string
		want         bool
	}{
		{"GET", "/api/v1/pods", true},
		{"GET", "/api/v1/pods?watch=true", false},
		{"GET", "/api/v1/namespaces/shop/pods/web/log", false},
		{"POST", "/api/v1/namespaces", false},
		{"PATCH", "/api/v1/namespaces/shop?dryRun=All", true},
		{"DELETE", "/api/v1/namespaces/shop", false},
	} {
		if got := isReadOnly(httptest.NewRequest(test.method, test.path, nil)); got != test.want {
			t.Errorf("%s %s: got %t", test.method, test.path, got)
		}
	}
}

func TestWhichFailedWritesMayHaveApplied(t *testing.T) {
	for name, test := range map[string]struct {
		err  error
		want bool
	}{
		"no error":              {nil, false},
		"broken connection":     {io.ErrUnexpectedEOF, true},
		"stalled":               {errStalled, true},
		"proxy":                 {withStatus(http.StatusBadGateway, "", "bad gateway"), true},
		"etcd":                  {apierrors.NewInternalError(errors.New("leader changed")), true},
		"webhook that is down":  {apierrors.NewInternalError(errors.New(`failed calling webhook "a"`)), false},
		"refusal":               {forbidden("exceeded quota"), false},
		"silent server":         {fmt.Errorf("patch: %w", errSilent), false},
		"cancelled":             {context.Canceled, false},
		"untrusted certificate": {&tls.CertificateVerificationError{}, false},
		"credential plugin":     {errors.New("getting credentials: exit status 1"), false},
	} {
		if got := mayHaveApplied(test.err); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestRetryUnlessApplied(t *testing.T) {
	lost := io.ErrUnexpectedEOF
	exists := apierrors.NewAlreadyExists(schema.GroupResource{Resource: "pods"}, "web")
	for name, test := range map[string]struct {
		// answers has the result of each write that is expected.
		answers []error
		// appliedAfter is the number of writes after which the object is found, or 0 for never.
		appliedAfter int
		checkErr     error
		want         error
	}{
		"answered":                 {answers: []error{nil}},
		"someone else's object":    {answers: []error{exists}, appliedAfter: 1, want: exists},
		"lost, and applied":        {answers: []error{lost}, appliedAfter: 1},
		"lost, and not applied":    {answers: []error{lost, nil}},
		"first try arrives late":   {answers: []error{lost, exists}, appliedAfter: 2},
		"someone else comes first": {answers: []error{lost, exists}, want: exists},
		"check fails":              {answers: []error{lost}, checkErr: errSilent, want: lost},
		"never answered":           {answers: []error{lost, lost, lost, lost, lost}, want: lost},
	} {
		synctest.Test(t, func(t *testing.T) {
			writes := 0
			write := func() error {
				writes++
				return test.answers[min(writes, len(test.answers))-1]
			}
			applied := func() (bool, error) { return writes == test.appliedAfter, test.checkErr }
			err := RetryUnlessApplied(t.Context(), write, applied)
			if !errors.Is(err, test.want) || writes != len(test.answers) {
				t.Errorf("%s: got %v after %d writes, want %v after %d", name, err, writes, test.want, len(test.answers))
			}
		})
	}
}
