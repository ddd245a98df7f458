package doctor

import (
	"errors"
	"regexp"

	"github.com/keelson/keelson/pkg/internal/cluster"
)

func clusterCredentials() Rule {
	return Rule{
		ID: "cluster-credentials", Severity: Error,
		Finds: "credentials that have expired, are rejected or cannot be obtained",
		check: func(s *snapshot) []Finding {
			if s.ConnectErr == nil || !badCredentials(s.ConnectErr) {
				return nil
			}
			return []Finding{{
				Message: "the credentials have expired or are not accepted", Evidence: []string{s.ConnectErr.Error()},
				Fix: steps("log in to the cluster's provider again, or renew the context's token or certificate, until this names you:", s.kubectl("", "auth", "whoami")),
			}}
		},
	}
}

// loginFailure matches a login plugin that fails and a certificate that a proxy refuses, for
// which client-go has no type.
var loginFailure = regexp.MustCompile(`getting credentials|refresh token|remote error: tls: (\w+ certificate|certificate required)`)

func badCredentials(err error) bool {
	return errors.Is(err, cluster.ErrRejected) || loginFailure.MatchString(err.Error())
}
