{{- if .Values.crds.enabled }}
{{- range $kind, $scope := dict "Certificate" "Namespaced" "Issuer" "Namespaced" "ClusterIssuer" "Cluster" }}
---
{{ include "standin.crd" (dict "root" $ "group" "cert-manager.io" "version" "v1" "kind" $kind "scope" $scope "status" true "keep" $.Values.crds.keep) }}
{{- end }}
{{- end }}
