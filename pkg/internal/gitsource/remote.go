package gitsource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/keelson/keelson/pkg/internal/git"
)

const attempts = 4

// ErrNoRef says that a repository answered, and lacks the ref.
var ErrNoRef = errors.New("the repository has no branch or tag")

var (
	fullCommit  = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	shortCommit = regexp.MustCompile(`^[0-9a-f]{7,39}$`)

	// Git exits with one code for every failure, so its words must tell them apart.
	diskFault = regexp.MustCompile(`(?i)no space left|quota exceeded|file too large|file size limit|signal 25|write error|unable to write`)
	silence   = regexp.MustCompile(`(?i)too slow|timed out`)
	transient = regexp.MustCompile(`(?i)(returned error:|HTTP) (408|429|50[0234])|connection reset|empty reply|(recv|send) failure|` +
		`transfer closed|end of response|early EOF|unexpected disconnect|hung up unexpectedly|failed to connect`)
)

// fatalError is a failure of the disk or the network, after which another way of fetching is not tried.
type fatalError struct{ error }

// remote runs git for an address, in a folder of the cache.
type remote struct {
	Address
	dir     string
	backoff time.Duration
}

// git tries again after a fault of the network or the server. Silence is not one of those,
// so that a dead server costs one timeout and not several.
func (r remote) git(ctx context.Context, args ...string) (string, error) {
	for attempt := 0; ; attempt++ {
		out, err := git.Run(ctx, r.dir, r.environment(), args...)
		switch {
		case err == nil:
			return out, nil
		case diskFault.MatchString(err.Error()):
			return "", fatalError{unwritable(err)}
		case silence.MatchString(err.Error()), attempt == attempts-1 && transient.MatchString(err.Error()):
			return "", fatalError{fmt.Errorf("%w; check the address and the network, or try again later", err)}
		case !transient.MatchString(err.Error()):
			return "", err
		}
		select {
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case <-time.After(r.backoff << attempt):
		}
	}
}

// answerLogin is a credential helper. A header would be simpler, but git keeps sending
// one after a redirect to another host.
const answerLogin = `!f() { test "$1" != get || printf 'username=%s\npassword=%s\n' "$KEELSON_GIT_USERNAME" "$KEELSON_GIT_PASSWORD"; }; f`

// environment carries the credentials, since other users can see a program's arguments.
func (r remote) environment() []string {
	env := []string{
		"LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(r.dir),
		"GIT_DIR=" + filepath.Join(r.dir, ".git"), "GIT_WORK_TREE=" + r.dir, "GIT_INDEX_FILE=" + filepath.Join(r.dir, ".git", "index"),
	}
	settings := [][2]string{{"core.autocrlf", "false"}, {"http.lowSpeedLimit", "1"}, {"http.lowSpeedTime", "25"}}
	if parsed, err := url.Parse(r.URL); err == nil && r.username+r.password != "" && strings.HasPrefix(parsed.Scheme, "http") {
		// The empty value drops the user's own helpers, which would be told to store the password.
		key := "credential." + parsed.Scheme + "://" + parsed.Host + ".helper"
		settings = append(settings, [2]string{key, ""}, [2]string{key, answerLogin})
		env = append(env, "KEELSON_GIT_USERNAME="+r.username, "KEELSON_GIT_PASSWORD="+r.password)
	}
	count := 0
	_, _ = fmt.Sscan(os.Getenv("GIT_CONFIG_COUNT"), &count) // the user's own come first, if there are any
	for _, setting := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, setting[1]))
		count++
	}
	return append(env, fmt.Sprint("GIT_CONFIG_COUNT=", count))
}

// resolve returns the commit that the ref stands for now, and the name to fetch it by, if it has one.
func (r remote) resolve(ctx context.Context) (commit, ref string, err error) {
	if fullCommit.MatchString(r.Ref) {
		return r.Ref, r.Ref, nil
	}
	name := cmp.Or(r.Ref, "HEAD")
	out, err := r.git(ctx, "ls-remote", "--", r.URL, name, name+"^{}")
	if err != nil {
		return "", "", err
	}
	commits := map[string]string{}
	for line := range strings.SplitSeq(out, "\n") {
		commit, ref, _ := strings.Cut(line, "\t")
		commits[ref] = commit
	}
	for _, ref := range []string{name, "refs/tags/" + name, "refs/heads/" + name} {
		if commit := cmp.Or(commits[ref+"^{}"], commits[ref]); fullCommit.MatchString(commit) {
			return commit, ref, nil
		}
	}
	if shortCommit.MatchString(r.Ref) {
		return r.Ref, "", nil
	}
	return "", "", fmt.Errorf("%w %s; correct ref", ErrNoRef, name)
}

func (r remote) checkOut(ctx context.Context, commit, ref string) error {
	run := func(commands ...[]string) error {
		for _, args := range commands {
			if _, err := r.git(ctx, args...); err != nil {
				return err
			}
		}
		return nil
	}
	err := run([]string{"init", "--quiet", "--template="}, []string{"remote", "add", "--", "origin", r.URL})
	if err != nil {
		return err
	}
	checkout := []string{"checkout", "--quiet", "--detach", commit}
	if ref != "" {
		err = run([]string{"fetch", "--quiet", "--depth=1", "--", "origin", ref}, checkout)
	}
	// Not every server gives out a commit by its id, none by a short one, and a branch may have moved on.
	if _, isFatal := errors.AsType[fatalError](err); ref == "" || err != nil && !isFatal {
		err = run([]string{"fetch", "--quiet", "--tags", "--depth=2147483647", "origin"}, checkout)
	}
	if _, statErr := os.Stat(filepath.Join(r.dir, ".gitmodules")); err != nil || statErr != nil {
		return err
	}
	r.username = ""
	r.password = "" // they are for this repository only
	return run([]string{"submodule", "--quiet", "update", "--init", "--recursive"})
}
