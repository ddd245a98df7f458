package argocd

import "github.com/keelson/keelson/pkg/internal/model"

// ExclusionPresets are ready exclusions, by name, for kinds that controllers write so often
// that watching them slows Argo CD down, and that nobody keeps in git.
func ExclusionPresets() map[string][]model.Exclusion {
	return map[string][]model.Exclusion{
		"karpenter": {{APIGroups: []string{"karpenter.sh"}, Kinds: []string{"NodeClaim"}}},
		"cilium": {
			{APIGroups: []string{"cilium.io"}, Kinds: []string{"CiliumIdentity", "CiliumEndpoint", "CiliumEndpointSlice", "CiliumNode"}},
		},
		"kyverno-reports": {
			{APIGroups: []string{"kyverno.io"}, Kinds: []string{
				"AdmissionReport", "ClusterAdmissionReport", "BackgroundScanReport", "ClusterBackgroundScanReport", "UpdateRequest",
			}},
			{APIGroups: []string{"reports.kyverno.io"}, Kinds: []string{"EphemeralReport", "ClusterEphemeralReport"}},
			{APIGroups: []string{"wgpolicyk8s.io"}, Kinds: []string{"PolicyReport", "ClusterPolicyReport"}},
		},
		"provider-config-usage": {{APIGroups: []string{"*"}, Kinds: []string{"ProviderConfigUsage"}}},
	}
}

// IgnorePresets are ready ignore rules, by name.
func IgnorePresets() map[string][]model.IgnoreRule {
	const admission = "admissionregistration.k8s.io"
	webhooks := []string{".webhooks[]?.clientConfig.caBundle"}
	conversion := []string{"/spec/conversion/webhook/clientConfig/caBundle"}
	return map[string][]model.IgnoreRule{
		"injected-certificates": {
			{Group: admission, Kind: "MutatingWebhookConfiguration", JQPathExpressions: webhooks},
			{Group: admission, Kind: "ValidatingWebhookConfiguration", JQPathExpressions: webhooks},
			{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition", JSONPointers: conversion},
			{Group: "apiregistration.k8s.io", Kind: "APIService", JSONPointers: []string{"/spec/caBundle"}},
		},
	}
}
