package refs

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/secrets"
)

// Resolver fetches each secret once. It is safe for concurrent use.
type Resolver struct {
	// SOPS decrypts the files of sops references.
	SOPS *secrets.Store
	// NoExec, if not empty, names what forbids running programs.
	NoExec string

	results   memo.Map[request, any]
	clients   memo.Map[connection, *client]
	texts     memo.Map[secretKey, string]
	documents memo.Map[secretKey, map[string]any]
}

type request struct {
	written  string
	wantsMap bool
	origin   Origin
}

type secretKey struct {
	connection
	path string
}

// Resolve returns the result of a reference, which callers must not change. The first outcome is
// remembered, an error too, so ctx should be the whole run's.
func (r *Resolver) Resolve(ctx context.Context, reference *Reference, origin Origin) (any, error) {
	return r.results.Do(request{reference.written, reference.wantsMap, origin}, func() (any, error) {
		if err := reference.Check(); err != nil {
			return nil, err
		}
		var inner []string
		rest, err := reference.rest.join(func(nested *Reference) (any, error) {
			result, err := r.Resolve(ctx, nested, origin)
			inner = append(inner, Texts(result)...)
			return result, err
		})
		if err != nil {
			return nil, err
		}
		result, err := r.fetch(ctx, reference, rest, origin)
		switch {
		case err == nil:
			return result, nil
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		}
		return nil, unavailable(reference, err, inner)
	})
}

// Find returns the outcome of a reference if Resolve was asked for it. It fetches nothing.
func (r *Resolver) Find(reference *Reference, origin Origin) (result any, found bool, err error) {
	return r.results.Find(request{reference.written, reference.wantsMap, origin})
}

// Secrets returns the texts of all results so far.
func (r *Resolver) Secrets() (texts []string) {
	for _, key := range r.results.Keys() {
		result, _, _ := r.results.Find(key) // a reference that failed has none
		texts = append(texts, Texts(result)...)
	}
	return texts
}

func (r *Resolver) fetch(ctx context.Context, reference *Reference, rest string, origin Origin) (result any, err error) {
	a, err := parseAddress(reference.scheme, rest, origin)
	if err != nil {
		return nil, err
	}
	switch {
	case a.keys != nil:
		result, err = r.value(ctx, a)
	case a.kind.keyInPath:
		result, err = r.valueAtEndOfPath(ctx, a)
	default:
		result, err = r.text(ctx, a)
	}
	if err == nil && reference.wantsMap {
		return asMap(result)
	}
	return result, err
}

func (r *Resolver) value(ctx context.Context, a address) (any, error) {
	document, err := r.document(ctx, a)
	if err != nil {
		return nil, err
	}
	return valueAt(document, a.keys)
}

// valueAtEndOfPath always gives a text, as in vals.
func (r *Resolver) valueAtEndOfPath(ctx context.Context, a address) (string, error) {
	secret, key := path.Split(a.path)
	if secret == "" {
		return "", errors.New("it names no key; write MOUNT/PATH#/KEY")
	}
	a.path, a.keys = strings.TrimSuffix(secret, "/"), []string{key}
	value, err := r.value(ctx, a)
	switch {
	case err != nil:
		return "", fmt.Errorf("without #/KEY, the path's last step is the key: %w", err)
	case isCollection(value):
		return "", errors.New("the value is a map or a list; write MOUNT/PATH#/KEY to get it")
	case a.option("decode") != "base64":
		return fmt.Sprint(value), nil
	}
	decoded, err := base64.StdEncoding.DecodeString(fmt.Sprint(value))
	if err != nil {
		return "", errors.New("the value is not base64; remove the option decode")
	}
	return string(decoded), nil
}

func (r *Resolver) client(a address) (*client, error) {
	return r.clients.Do(a.connection(), func() (*client, error) {
		opened, err := a.kind.open(r, a)
		return newClient(opened, a), err
	})
}

func (r *Resolver) text(ctx context.Context, a address) (string, error) {
	return r.texts.Do(secretKey{a.connection(), a.path}, func() (string, error) {
		c, err := r.client(a)
		if err != nil {
			return "", err
		}
		return ask(ctx, c, a, c.text)
	})
}

// document reads a secret once for all its keys, so the name and the password of a generated login belong together.
func (r *Resolver) document(ctx context.Context, a address) (map[string]any, error) {
	return r.documents.Do(secretKey{a.connection(), a.path}, func() (map[string]any, error) {
		c, err := r.client(a)
		if err != nil {
			return nil, err
		}
		if c.document != nil {
			document, err := ask(ctx, c, a, c.document)
			return plainMap(document), err
		}
		text, err := r.text(ctx, a)
		if err != nil {
			return nil, err
		}
		return parseMap(text)
	})
}
