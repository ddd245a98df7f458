package state

import (
	"testing"

	"github.com/keelson/keelson/pkg/internal/model"
)

func FuzzNeed(f *testing.F) {
	for _, seed := range []string{"db", "data/db", "arn:aws:eks:cluster/prod/data/db", "prod//db", "/", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		from := model.ID{Cluster: "here", Namespace: "own", Name: "web"}
		id := parseNeed(text, from)
		equal(t, parseNeed(id.Cluster+"/"+id.Namespace+"/"+id.Name, from), id)
	})
}
