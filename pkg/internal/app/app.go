// Package app holds the use cases. Each is a short sequence of calls to other packages, and prints nothing.
package app

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/state"
)

// App is the command line's settings, which every use case reads and none changes.
type App struct {
	File string
	// Text, if set, is the state that was given on standard input.
	Text        []byte
	Environment string
	Overrides   state.Overrides
	Selection   state.Selection
	// Branch is the one that the user named, with the flag if BranchFlag is set.
	Branch       string
	BranchFlag   bool
	ChangedSince string
	NoExec       bool
	// ShowSecrets leaves in errors what may depend on a secret.
	ShowSecrets bool
	SkipDeps    bool
	// NoCache plans every target in full, whatever its record proves.
	NoCache bool
	// Concurrency bounds the targets that are loaded, rendered or written at once; 0 leaves that to Keelson.
	Concurrency int
	CacheDir    string
	Mirror      string
	UserAgent   string
	// Program names this build of Keelson, which trusts no other's proofs.
	Program string

	Redactor *redact.Redactor
	// Warn is called from many goroutines, and may be given the same text again.
	Warn func(string)
	// Say passes on a line that one of the user's programs printed.
	Say func(string)
	// Defer is given what must run after the use case, however that ends.
	Defer func(Cleanup)
	Log   *slog.Logger
}

// Cleanup runs the user's cleanup hooks. The cause is the use case's error, or nil.
type Cleanup func(ctx context.Context, cause error) error

// UsageError is a command line that cannot be carried out as it stands.
type UsageError struct{ Message string }

func (e *UsageError) Error() string { return e.Message }

func usageErrorf(format string, args ...any) error { return &UsageError{fmt.Sprintf(format, args...)} }

func (a *App) addedRepositories() []model.Repository {
	repositories, err := charts.Added()
	if err != nil {
		a.Warn(err.Error())
	}
	for _, repository := range repositories {
		a.Redactor.Add(repository.Password)
	}
	return repositories
}
