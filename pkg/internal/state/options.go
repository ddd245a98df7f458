package state

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/itchyny/gojq"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/helmfile"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/statefile"
)

// Helm's and Helmfile's defaults.
const (
	defaultTimeout    = 300 * time.Second
	defaultHistoryMax = 10
)

// options turns a release's keys into the options of its targets.
func (doc *document) options(spec *statefile.ReleaseSpec, settings helmfile.Settings, problems *errlist.List) model.Options {
	// A state that declares clusters or health bundles waits by default.
	waitByDefault := doc.hasClusters() || doc.spec.Health != nil
	options := model.Options{
		// Rolling back needs a wait to fail first, so atomic implies wait, as in Helm.
		Wait:            valueOr(settings.Wait, waitByDefault) || isTrue(settings.Atomic),
		WaitForJobs:     valueOr(settings.WaitForJobs, waitByDefault),
		Timeout:         cmp.Or(time.Duration(valueOr(settings.Timeout, 0))*time.Second, defaultTimeout),
		Atomic:          isTrue(settings.Atomic),
		CleanupOnFail:   isTrue(settings.CleanupOnFail),
		CreateNamespace: valueOr(settings.CreateNamespace, true),
		DeleteWait:      isTrue(settings.DeleteWait),
		HistoryMax:      valueOr(settings.HistoryMax, defaultHistoryMax),

		DisableValidation:          isTrue(settings.DisableValidation),
		DisableValidationOnInstall: isTrue(spec.DisableValidationOnInstall),
		SkipSchemaValidation:       isTrue(settings.SkipSchemaValidation),

		APIVersions: slices.Concat(doc.dialect.APIVersions(doc.spec.APIVersions, spec.APIVersions), settings.APIVersions),

		TakeOwnership:     isTrue(settings.TakeOwnership),
		OverwriteDrift:    settings.Drift == "overwrite",
		CRDs:              cmp.Or(model.CRDPolicy(settings.CRDs), model.CRDsUpgrade),
		IgnoreDifferences: ignoreRules(spec.IgnoreDifferences, problems),
		IgnoreHealth:      objectMatches(slices.Concat(doc.spec.IgnoreHealth, spec.IgnoreHealth), problems),
		Bundles:           bundleRefs(doc.spec.Health, problems),
	}
	options.ArgoCD = argoCD(spec.ArgoCD, options.Bundles, problems)
	if version := firstText(settings.KubeVersion, spec.KubeVersion, doc.spec.KubeVersion); version.Value != "" {
		options.KubeVersion = version.Value
		if _, err := chartutil.ParseKubeVersion(version.Value); err != nil {
			problems.Add(version.Errorf("kubeVersion %q is not a version such as 1.34.0", version.Value))
		}
	}
	for _, entry := range spec.AllowDelete {
		if parts := strings.Split(entry.Value, "/"); len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
			problems.Add(entry.Errorf("allowDelete takes Kind/name or Kind/namespace/name, not %q", entry.Value))
		}
		options.AllowDelete = append(options.AllowDelete, entry.Value)
	}
	for _, set := range slices.Concat(spec.SetTemplate, spec.Set, spec.SetString, spec.Env) {
		problems.Add(checkSet(set))
	}
	return options
}

func valueOr[T any](value *T, fallback T) T {
	if value == nil {
		return fallback
	}
	return *value
}

func ignoreRules(specs []statefile.IgnoreSpec, problems *errlist.List) []model.IgnoreRule {
	var rules []model.IgnoreRule
	for _, spec := range specs {
		rule := model.IgnoreRule{
			Group:                 spec.Group,
			Kind:                  spec.Kind,
			Name:                  spec.Name,
			Namespace:             spec.Namespace,
			ManagedFieldsManagers: spec.ManagedFieldsManagers,
		}
		if spec.Kind == "" {
			problems.Add(spec.Errorf(`an ignoreDifferences rule needs a kind; "*" stands for all`))
		}
		if len(spec.JSONPointers)+len(spec.JQPathExpressions)+len(spec.ManagedFieldsManagers) == 0 {
			problems.Add(spec.Errorf("an ignoreDifferences rule needs jsonPointers, jqPathExpressions or managedFieldsManagers"))
		}
		for _, pointer := range spec.JSONPointers {
			if !strings.HasPrefix(pointer.Value, "/") {
				problems.Add(pointer.Errorf("the JSON pointer %q must start with a slash, as /spec/replicas does", pointer.Value))
			}
			rule.JSONPointers = append(rule.JSONPointers, pointer.Value)
		}
		for _, expression := range spec.JQPathExpressions {
			query, err := gojq.Parse(expression.Value)
			if err == nil {
				_, err = gojq.Compile(query)
			}
			if err != nil {
				problems.Add(expression.Errorf("%q is not a jq path: %w", expression.Value, err))
			}
			rule.JQPathExpressions = append(rule.JQPathExpressions, expression.Value)
		}
		rules = append(rules, rule)
	}
	return rules
}

func isTrue(flag *bool) bool { return flag != nil && *flag }
