// Package gitsource fetches files and folders from git repositories, into a cache of commits.
package gitsource

import (
	"net/url"
	"strings"
)

// Address is a file or a folder at a ref of a repository.
type Address struct {
	// URL has no password.
	URL, Path, Ref     string
	username, password string
}

// Parse reads git::URL@PATH?ref=REF, in which // may stand for @, and git+URL@PATH?ref=REF.
func Parse(text string) (Address, bool) {
	rest, found := strings.CutPrefix(text, "git::")
	if !found {
		rest, found = strings.CutPrefix(text, "git+")
	}
	parsed, err := url.Parse(rest)
	if !found || err != nil || !strings.Contains(rest, "://") {
		return Address{}, false
	}
	address := Address{Ref: parsed.Query().Get("ref")}
	repository, path, found := strings.Cut(parsed.Path, "@")
	if !found {
		repository, path, _ = strings.Cut(parsed.Path, "//")
	}
	if strings.HasPrefix(parsed.Scheme, "http") {
		address.username = parsed.User.Username()
		address.password, _ = parsed.User.Password()
		parsed.User = nil
	}
	parsed.Path = repository
	parsed.RawPath = ""
	parsed.RawQuery = ""
	address.URL = parsed.String()
	address.Path = strings.Trim(path, "/")
	return address, true
}

// Is reports whether Parse takes the text for an address.
func Is(text string) bool {
	_, ok := Parse(text)
	return ok
}

// WithCredentials fills in those that the address itself lacks.
func (a Address) WithCredentials(username, password string) Address {
	if a.username+a.password == "" {
		a.username = username
		a.password = password
	}
	return a
}

// String has no credentials.
func (a Address) String() string {
	text := a.URL
	if a.Path != "" {
		text += "@" + a.Path
	}
	if a.Ref != "" {
		text += "?ref=" + a.Ref
	}
	return text
}
