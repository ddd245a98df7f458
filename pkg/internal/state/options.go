package state

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/itchyny/gojq"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
)

// Helm's and Helmfile's defaults.
const (
	defaultTimeout    = 300 * time.Second
	defaultHistoryMax = 10
)

func (doc *document) options(spec *releaseSpec, settings settings, problems *errlist.List) model.Options {
	gated := len(doc.top.spec.Clusters) > 0 || doc.spec.Health != nil
	options := model.Options{
		// Rolling back needs a wait to fail first, so atomic implies wait, as in Helm.
		Wait:            valueOr(settings.Wait, gated) || is(settings.Atomic),
		WaitForJobs:     valueOr(settings.WaitForJobs, gated),
		Timeout:         cmp.Or(time.Duration(valueOr(settings.Timeout, 0))*time.Second, defaultTimeout),
		Atomic:          is(settings.Atomic),
		CleanupOnFail:   is(settings.CleanupOnFail),
		CreateNamespace: valueOr(settings.CreateNamespace, true),
		DeleteWait:      is(settings.DeleteWait),
		HistoryMax:      valueOr(settings.HistoryMax, defaultHistoryMax),

		DisableValidation:          is(settings.DisableValidation),
		DisableValidationOnInstall: is(spec.DisableValidationOnInstall),
		SkipSchemaValidation:       is(settings.SkipSchemaValidation),
		APIVersions:                slices.Concat(doc.spec.APIVersions, spec.APIVersions),

		TakeOwnership:     is(settings.TakeOwnership),
		OverwriteDrift:    settings.Drift == "overwrite",
		CRDs:              cmp.Or(model.CRDPolicy(settings.CRDs), model.CRDsUpgrade),
		IgnoreDifferences: ignoreRules(spec.IgnoreDifferences, problems),
		IgnoreHealth:      objectMatches(slices.Concat(doc.spec.IgnoreHealth, spec.IgnoreHealth), problems),
		Bundles:           bundleRefs(doc.spec.Health, problems),
	}
	if !doc.native && len(spec.APIVersions) > 0 {
		options.APIVersions = spec.APIVersions // in Helmfile they replace the state's
	}
	options.APIVersions = slices.Concat(options.APIVersions, settings.offline.apiVersions)
	options.ArgoCD = spec.ArgoCD.resolve(options.Bundles, problems)
	if version := firstText(settings.offline.kubeVersion, spec.KubeVersion, doc.spec.KubeVersion); version.value != "" {
		options.KubeVersion = version.value
		if _, err := chartutil.ParseKubeVersion(version.value); err != nil {
			problems.Add(version.Errorf("kubeVersion %q is not a version such as 1.34.0", version.value))
		}
	}
	for _, entry := range spec.AllowDelete {
		if parts := strings.Split(entry.value, "/"); len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
			problems.Add(entry.Errorf("allowDelete takes Kind/name or Kind/namespace/name, not %q", entry.value))
		}
		options.AllowDelete = append(options.AllowDelete, entry.value)
	}
	for _, set := range slices.Concat(spec.SetTemplate, spec.Set, spec.SetString, spec.Env) {
		problems.Add(set.check())
	}
	return options
}

func valueOr[T any](value *T, fallback T) T {
	if value == nil {
		return fallback
	}
	return *value
}

func ignoreRules(specs []ignoreSpec, problems *errlist.List) []model.IgnoreRule {
	var rules []model.IgnoreRule
	for _, spec := range specs {
		rule := model.IgnoreRule{Group: spec.Group, Kind: spec.Kind, Name: spec.Name, Namespace: spec.Namespace, ManagedFieldsManagers: spec.ManagedFieldsManagers}
		if spec.Kind == "" {
			problems.Add(spec.Errorf(`an ignoreDifferences rule needs a kind; "*" stands for all`))
		}
		if len(spec.JSONPointers)+len(spec.JQPathExpressions)+len(spec.ManagedFieldsManagers) == 0 {
			problems.Add(spec.Errorf("an ignoreDifferences rule needs jsonPointers, jqPathExpressions or managedFieldsManagers"))
		}
		for _, pointer := range spec.JSONPointers {
			if !strings.HasPrefix(pointer.value, "/") {
				problems.Add(pointer.Errorf("the JSON pointer %q must start with a slash, as /spec/replicas does", pointer.value))
			}
			rule.JSONPointers = append(rule.JSONPointers, pointer.value)
		}
		for _, expression := range spec.JQPathExpressions {
			query, err := gojq.Parse(expression.value)
			if err == nil {
				_, err = gojq.Compile(query)
			}
			if err != nil {
				problems.Add(expression.Errorf("%q is not a jq path: %w", expression.value, err))
			}
			rule.JQPathExpressions = append(rule.JQPathExpressions, expression.value)
		}
		rules = append(rules, rule)
	}
	return rules
}

func is(flag *bool) bool { return flag != nil && *flag }
