package doctor

import (
	"errors"
	"strings"

	"github.com/keelson/keelson/pkg/internal/secrets"
)

func sopsKey() Rule {
	return Rule{
		ID: "sops-key", Severity: Error,
		Finds: "a SOPS file with no usable key",
		check: func(s *snapshot) []Finding {
			return s.faults(func(err error) *Finding {
				if !errors.Is(err, secrets.ErrNoKey) {
					return nil
				}
				// The last line is the remedy for the kinds of keys that the file has.
				lines := strings.Split(err.Error(), "\n")
				return &Finding{Message: "a SOPS file cannot be decrypted", Evidence: lines[:len(lines)-1], Fix: lines[len(lines)-1]}
			})
		},
	}
}
