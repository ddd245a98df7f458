package branch

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/model"
)

// Inputs are all that a target is made from, read without a key. Claims store their digest, so
// it must come out the same on any machine and in every later version of Keelson.
type Inputs struct {
	Installed    bool
	Needs        []model.ID
	RenamedFrom  model.ID
	Options      model.Options
	Chart        ChartIdentity
	Dependencies []ChartIdentity
	// Bundles are the user's own. A shipped bundle counts by its name, which is in Options.
	Bundles []*health.Bundle
	Shape   model.Shape
	Hooks   []string

	// These four are those of state.Fingerprint.
	Values      map[string]any
	Ciphertexts []any
	Templates   []string
	StateValues map[string]any
}

// ChartIdentity stands for a chart without its files.
type ChartIdentity struct{ Repository, Location, Version, Digest, Alias string }

// Digest is the SHA-256 of the inputs' JSON. Every key of that JSON is spelt out in this file,
// and none may ever change. A setting that is not set is left out, so a new option changes the
// digest only for those who use it.
func (in Inputs) Digest() (string, error) {
	settings := object(fields{
		"Installed":    in.Installed,
		"Needs":        list(in.Needs, encodeID),
		"RenamedFrom":  encodeID(in.RenamedFrom),
		"Options":      encodeOptions(in.Options),
		"Chart":        encodeChart(in.Chart),
		"Dependencies": list(in.Dependencies, encodeChart),
		"Bundles":      list(in.Bundles, encodeBundle),
		"Shape":        encodeShape(in.Shape),
		"Hooks":        texts(in.Hooks),
	})
	// In values, false and an empty text differ from nothing, so they are encoded as they are.
	text, err := json.Marshal([]any{settings, in.Values, in.Ciphertexts, in.Templates, in.StateValues})
	return fmt.Sprintf("sha256:%x", sha256.Sum256(text)), err
}

// fields is a JSON object. Its numbers are float64.
type fields map[string]any

// object leaves out the fields that are not set, and is nil if none is.
func object(all fields) any {
	for key, value := range all {
		if value == nil || value == false || value == "" || value == 0.0 {
			delete(all, key)
		}
	}
	if len(all) == 0 {
		return nil
	}
	return all
}

// list is nil if there are no items.
func list[T any](items []T, encode func(T) any) any {
	if len(items) == 0 {
		return nil
	}
	encoded := make([]any, len(items))
	for i, item := range items {
		encoded[i] = encode(item)
	}
	return encoded
}

// text replaces each byte that is not UTF-8, as reading JSON back would.
func text(value string) any { return string([]rune(value)) }

func texts(values []string) any { return list(values, text) }

func textMap(values map[string]string) any {
	all := fields{}
	for key, value := range values {
		all[key] = text(value)
	}
	return object(all)
}

func encodeID(id model.ID) any {
	return object(fields{"Cluster": id.Cluster, "Namespace": id.Namespace, "Name": id.Name})
}

func encodeChart(c ChartIdentity) any {
	return object(fields{"Repository": c.Repository, "Location": c.Location, "Version": c.Version, "Digest": c.Digest, "Alias": c.Alias})
}

func encodeOptions(o model.Options) any {
	return object(fields{
		"Wait":                       o.Wait,
		"WaitForJobs":                o.WaitForJobs,
		"Timeout":                    float64(o.Timeout),
		"TimeoutForced":              o.TimeoutForced,
		"Atomic":                     o.Atomic,
		"CleanupOnFail":              o.CleanupOnFail,
		"CreateNamespace":            o.CreateNamespace,
		"DeleteWait":                 o.DeleteWait,
		"HistoryMax":                 float64(o.HistoryMax),
		"DisableValidation":          o.DisableValidation,
		"DisableValidationOnInstall": o.DisableValidationOnInstall,
		"SkipSchemaValidation":       o.SkipSchemaValidation,
		"Helm4":                      o.HelmVersion != model.Helm3,
		"KubeVersion":                o.KubeVersion,
		"APIVersions":                texts(o.APIVersions),
		"OverwriteDrift":             o.OverwriteDrift,
		"TakeOwnership":              o.TakeOwnership,
		"AllowDelete":                texts(o.AllowDelete),
		"CRDs":                       string(o.CRDs),
		"IgnoreDifferences":          list(o.IgnoreDifferences, encodeIgnoreRule),
		"IgnoreHealth":               list(o.IgnoreHealth, encodeObjectMatch),
		"Bundles":                    list(o.Bundles, encodeBundleRef),
		"ArgoCD":                     encodeArgoCD(o.ArgoCD),
	})
}

func encodeIgnoreRule(r model.IgnoreRule) any {
	return object(fields{
		"Group":                 r.Group,
		"Kind":                  r.Kind,
		"Name":                  r.Name,
		"Namespace":             r.Namespace,
		"JSONPointers":          texts(r.JSONPointers),
		"JQPathExpressions":     texts(r.JQPathExpressions),
		"ManagedFieldsManagers": texts(r.ManagedFieldsManagers),
	})
}

func encodeObjectMatch(m model.ObjectMatch) any {
	return object(fields{"Group": m.Group, "Kind": m.Kind, "Namespace": m.Namespace, "Name": m.Name})
}

// encodeBundleRef leaves out the folder, which differs between two clones.
func encodeBundleRef(r model.BundleRef) any {
	return object(fields{"Name": r.Name, "Groups": texts(r.Groups), "OpenLibs": r.OpenLibs})
}

func encodeExclusion(e model.Exclusion) any {
	return object(fields{"APIGroups": texts(e.APIGroups), "Kinds": texts(e.Kinds), "Clusters": texts(e.Clusters)})
}

func encodeArgoCD(a *model.ArgoCD) any {
	if a == nil {
		return nil
	}
	return object(fields{
		"Bundles":               list(a.Bundles, encodeBundleRef),
		"IgnoreDifferences":     list(a.IgnoreDifferences, encodeIgnoreRule),
		"IgnoreResourceUpdates": list(a.IgnoreResourceUpdates, encodeIgnoreRule),
		"Exclusions":            list(a.Exclusions, encodeExclusion),
	})
}

// encodeBundle leaves out the name and the description, which decide nothing.
func encodeBundle(b *health.Bundle) any {
	return object(fields{
		"Checks": list(b.Checks, func(c health.Check) any {
			return object(fields{"Group": c.Group, "Kind": c.Kind, "Path": c.Path, "Source": text(c.Source), "OpenLibs": c.OpenLibs})
		}),
		"Protect": list(b.Protect, func(m health.Match) any {
			return object(fields{"Group": m.Group, "Kind": m.Kind})
		}),
		"Timeouts": list(b.Timeouts, func(t health.Timeout) any {
			return object(fields{"Group": t.Group, "Kind": t.Kind, "Timeout": float64(t.Timeout), "Grace": float64(t.Grace)})
		}),
		"IgnoreDifferences": list(b.IgnoreDifferences, func(r health.IgnoreRule) any {
			return encodeIgnoreRule(model.IgnoreRule{
				Group: r.Group, Kind: r.Kind,
				JSONPointers: r.JSONPointers, JQPathExpressions: r.JQPathExpressions, ManagedFieldsManagers: r.ManagedFieldsManagers,
			})
		}),
		"Exclusions": list(b.Exclusions, func(e health.Exclusion) any { return encodeExclusion(model.Exclusion(e)) }),
	})
}

func encodeShape(s model.Shape) any {
	var postRenderer any
	if s.PostRenderer != nil {
		postRenderer = object(fields{"Program": s.PostRenderer.Program, "Args": texts(s.PostRenderer.Args)})
	}
	return object(fields{
		"Manifests": textMap(s.Manifests),
		"Namespace": s.Namespace,
		"Patches": list(s.Patches, func(p model.Patch) any {
			return object(fields{"Target": textMap(p.Target), "Text": text(p.Text)})
		}),
		"Transformers": texts(s.Transformers),
		"PostRenderer": postRenderer,
	})
}
