package charts

import (
	"context"

	"github.com/keelson/keelson/pkg/internal/gitsource"
	"github.com/keelson/keelson/pkg/internal/model"
)

// Probe says what a repository holds, which shows that it can be reached with its credentials.
func (s *Store) Probe(ctx context.Context, repository model.Repository) (string, error) {
	if address, ok := gitsource.Parse(repository.URL); ok {
		_, err := s.options.Git.Fetch(ctx, address.WithCredentials(repository.Username, repository.Password))
		return "git repository", err
	}
	if repository.OCI {
		return "registry, which is asked only for a chart", nil
	}
	req, err := newRequest(model.ChartRef{Source: model.ChartRepository, Repository: repository, Location: "index"}, nil)
	if err == nil {
		req, err = s.throughMirror(req)
	}
	if err != nil {
		return "", err
	}
	idx, err := s.index(ctx, req.origin)
	if err == nil {
		_, err = idx.entries("")
	}
	if err != nil {
		return "", err
	}
	if req.origin.mirror {
		return "served by " + req.origin.String(), nil
	}
	return model.Count(len(idx.names()), "chart"), nil
}
