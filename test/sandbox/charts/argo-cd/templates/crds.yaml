{{- if .Values.crds.install }}
{{- range $kind, $status := dict "Application" false "ApplicationSet" true "AppProject" false }}
---
{{ include "standin.crd" (dict "root" $ "group" "argoproj.io" "version" "v1alpha1" "kind" $kind "status" $status "keep" $.Values.crds.keep) }}
{{- end }}
{{- end }}
