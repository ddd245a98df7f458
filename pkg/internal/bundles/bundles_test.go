package bundles

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/keelson/keelson/pkg/health"
)

func TestShippedBundlesWorkTogether(t *testing.T) {
	var all []*health.Bundle
	for _, name := range Shipped() {
		bundle, err := Load(Ref{Name: name})
		if err == nil {
			err = bundle.Validate(t.Context())
		}
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, bundle)
	}
	if _, err := health.NewChecker(all...); err != nil {
		t.Fatal(err)
	}
}

func TestBadRefs(t *testing.T) {
	file, err := filepath.Abs("bundles.go")
	if err != nil {
		t.Fatal(err)
	}
	for want, ref := range map[string]Ref{
		"starts with ./":         {Name: "mine"},
		"unknown health bundle":  {Name: "embed.go"},
		"does not exist":         {Dir: filepath.Join(t.TempDir(), "none")},
		"is a file":              {Dir: file},
		"there is no health.lua": {Dir: t.TempDir()},
	} {
		if _, err := Load(ref); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", ref, err, want)
		}
	}
}
