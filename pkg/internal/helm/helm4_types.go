package helm

import (
	"encoding/json"
	"errors"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v4/pkg/chart/common"
	chart4 "helm.sh/helm/v4/pkg/chart/v2"
)

// convert goes between the two versions' types for a part of a record, whose JSON they share.
func convert[T any](from any) (to T, err error) {
	text, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(text, &to)
	}
	return to, err
}

// toHelm4 returns what Helm 4 needs of a chart to render it. Values and the content of files stay shared.
func toHelm4(c *chart.Chart) (*chart4.Chart, error) {
	metadata, metadataErr := convert[*chart4.Metadata](c.Metadata)
	lock, lockErr := convert[*chart4.Lock](c.Lock)
	if err := errors.Join(metadataErr, lockErr); err != nil {
		return nil, err
	}
	// JSON leaves an empty list out, which Helm tells apart from none.
	if c.Metadata.Dependencies != nil && metadata.Dependencies == nil {
		metadata.Dependencies = []*chart4.Dependency{}
	}
	file := func(f *chart.File) *common.File { return &common.File{Name: f.Name, Data: f.Data} }
	converted := &chart4.Chart{
		Metadata:  metadata,
		Lock:      lock,
		Values:    c.Values,
		Schema:    c.Schema,
		Templates: convertFiles(c.Templates, file),
		Files:     convertFiles(c.Files, file),
	}
	for _, dependency := range c.Dependencies() {
		sub, err := toHelm4(dependency)
		if err != nil {
			return nil, err
		}
		converted.AddDependency(sub)
	}
	return converted, nil
}

// fromHelm4 undoes toHelm4.
func fromHelm4(c *chart4.Chart) (*chart.Chart, error) {
	metadata, metadataErr := convert[*chart.Metadata](c.Metadata)
	lock, lockErr := convert[*chart.Lock](c.Lock)
	if err := errors.Join(metadataErr, lockErr); err != nil {
		return nil, err
	}
	file := func(f *common.File) *chart.File { return &chart.File{Name: f.Name, Data: f.Data} }
	converted := &chart.Chart{
		Metadata:  metadata,
		Lock:      lock,
		Values:    c.Values,
		Schema:    c.Schema,
		Templates: convertFiles(c.Templates, file),
		Files:     convertFiles(c.Files, file),
	}
	for _, dependency := range c.Dependencies() {
		sub, err := fromHelm4(dependency)
		if err != nil {
			return nil, err
		}
		converted.AddDependency(sub)
	}
	return converted, nil
}

func convertFiles[From, To any](files []*From, convertOne func(*From) *To) (converted []*To) {
	for _, file := range files {
		if file != nil {
			converted = append(converted, convertOne(file))
		}
	}
	return converted
}
