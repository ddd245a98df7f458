package argocd

import (
	"errors"
	"fmt"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/values"
)

// Values returns the layer of values that configures the upstream argo-cd chart, given the
// chart's defaults and the release's own values.
func Values(bundles []*health.Bundle, config model.ArgoCD, defaults map[string]any, own *values.Stack) (*values.Layer, error) {
	locate := func(path ...string) string {
		if origins := own.Origins(path); len(origins) > 0 {
			return origins[0].String()
		}
		return "the values"
	}
	var problems errlist.List
	if _, ok := (values.Path{"configs", "cm"}).Get(defaults); !ok {
		return nil, errors.New("argocd: is for the upstream argo-cd chart, and this chart has no configs.cm in its values; " +
			"for another way of installing Argo CD, use keelson health export")
	}
	if old, _ := (values.Path{"server", "config"}).Get(own.Final); old != nil {
		problems.Add(fmt.Errorf("server.config (%s) has no effect since version 6 of the chart; move its keys under configs.cm",
			locate("server", "config")))
	}
	if create, _ := (values.Path{"configs", "cm", "create"}).Get(own.Final); create == false {
		problems.Add(fmt.Errorf("configs.cm.create (%s) is false, so the chart would not write what argocd: compiles; remove one of them",
			locate("configs", "cm", "create")))
	}
	base := Base{Locate: func(key string) string { return locate("configs", "cm", key) }}
	var nested []string
	base.Defaults, _ = configMapData(defaults)
	base.Own, nested = configMapData(own.Final)
	for _, key := range nested {
		problems.Add(fmt.Errorf("configs.cm key %s (%s) is a map or a list, which the chart prints as Go debug text; "+
			"write a flat, dotted key whose value is a string, with | for YAML",
			key, base.Locate(key)))
	}
	data, err := Compile(bundles, config, base)
	problems.Add(err)
	cm := map[string]any{}
	for key, value := range data {
		cm[key] = value
	}
	return &values.Layer{Data: map[string]any{"configs": map[string]any{"cm": cm}}, Position: config.Position}, problems.Err()
}

// configMapData reads configs.cm as the chart does, and names the keys that it would garble.
func configMapData(tree map[string]any) (data map[string]string, nested []string) {
	data = map[string]string{}
	cm, _ := values.Path{"configs", "cm"}.Get(tree)
	values.Walk(cm, func(path values.Path, leaf any) {
		switch {
		case len(path) == 0 || path[0] == "create" || path[0] == "annotations":
		case len(path) > 1:
			if len(nested) == 0 || nested[len(nested)-1] != path[0] {
				nested = append(nested, path[0])
			}
		case leaf == nil:
			data[path[0]] = ""
		default:
			data[path[0]] = fmt.Sprint(leaf)
		}
	})
	return data, nested
}

// NoDefaults stands in for the defaults of a chart that is not at hand.
func NoDefaults() map[string]any {
	return map[string]any{"configs": map[string]any{"cm": map[string]any{}}}
}
