package state

import (
	"context"
	"net/url"
	"regexp"
	"strings"

	"github.com/keelson/keelson/pkg/internal/gitsource"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
)

var remoteAddress = regexp.MustCompile(`^(\w+::|[\w+]+://)`)

func isRemote(path string) bool { return remoteAddress.MatchString(path) }

// locate returns the place on this machine of a file that the state names, fetching it if need be.
func (r *reader) locate(ctx context.Context, entry strictyaml.Text) (string, error) {
	if !isRemote(entry.Value) {
		return entry.Abs(entry.Value), nil
	}
	r.redactor.Add(passwordIn(entry.Value))
	address, isGit := gitsource.Parse(entry.Value)
	switch {
	case !isGit:
		return "", entry.Errorf("a file from %s is not supported; "+
			"keep a copy beside the state, or write git::https://host/repo.git@path?ref=REF", remoteAddress.FindString(entry.Value))
	case r.overrides.NoRemote:
		return "", entry.Errorf("HELMFILE_DISABLE_INSECURE_FEATURES forbids fetching %s; unset it, or keep a copy beside the state",
			address)
	}
	path, err := r.fetch(ctx, address)
	if err != nil {
		return "", entry.Errorf("%w", err)
	}
	return path, nil
}

// passwordIn returns the password that an address carries, or "".
func passwordIn(address string) string {
	parsed, err := url.Parse(strings.TrimPrefix(address, "git::"))
	if err != nil {
		return ""
	}
	password, _ := parsed.User.Password()
	return password
}
