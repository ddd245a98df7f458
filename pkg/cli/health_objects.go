package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/textfile"
	"github.com/keelson/keelson/pkg/internal/yamlfile"
)

type evalInput struct {
	objects []unstructured.Unstructured
	// hasList keeps the JSON an array however many items `kubectl get` happened to find.
	hasList bool
}

func readEvalInput(ctx context.Context, file string, stdin io.Reader) (*evalInput, error) {
	at := model.Position{File: file}
	var text []byte
	var err error
	if file != "-" {
		text, err = textfile.Read(file)
	} else {
		at.File = "standard input"
		text, err = readPipe(ctx, stdin)
		if err == nil {
			text, err = textfile.Clean(text)
		}
		if err != nil {
			err = at.Errorf("%w", err)
		}
	}
	if err != nil {
		return nil, err
	}
	roots, err := yamlfile.Documents(text, at)
	if err != nil {
		return nil, err
	}
	if len(roots) == 0 {
		return nil, at.Errorf("there is no object to judge")
	}
	input := &evalInput{}
	for _, root := range roots {
		at.Line = root.Line
		// The second pass gives the types that Kubernetes would read from the same text.
		var document any
		text, err = yaml.Marshal(root)
		if err != nil || kubeyaml.Unmarshal(text, &document) != nil {
			return nil, at.Errorf("this document has no JSON form")
		}
		if err := input.add(document, "", ""); err != nil {
			return nil, at.Errorf("%w", err)
		}
	}
	return input, nil
}

// add takes an object or a list. The API server leaves the type off the items of a typed
// list, so they get the list's.
func (in *evalInput) add(document any, apiVersion, kind string) error {
	object, _ := document.(map[string]any)
	u := unstructured.Unstructured{Object: object}
	if object != nil && u.GetKind() == "" {
		u.SetAPIVersion(apiVersion)
		u.SetKind(kind)
	}
	if u.GetAPIVersion() == "" || u.GetKind() == "" {
		return errors.New("this is not a Kubernetes object, which has an apiVersion and a kind")
	}
	itemKind, named := strings.CutSuffix(u.GetKind(), "List")
	items, listed := object["items"].([]any)
	if !named || !listed && itemKind != "" {
		in.objects = append(in.objects, u)
		return nil
	}
	in.hasList = true
	for i, item := range items {
		if err := in.add(item, u.GetAPIVersion(), itemKind); err != nil {
			return fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return nil
}
