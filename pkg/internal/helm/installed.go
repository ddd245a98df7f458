package helm

import (
	"context"
	"maps"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Installed returns the releases in a namespace, or in all, whoever made them.
func (s *Store) Installed(ctx context.Context, namespace string) (map[model.ID]History, error) {
	histories, err := s.list(ctx, namespace, labels.Set{"owner": "helm"}.String())
	maps.DeleteFunc(histories, func(_ model.ID, history History) bool { return !history.Exists() })
	return histories, err
}
