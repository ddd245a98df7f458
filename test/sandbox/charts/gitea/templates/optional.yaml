{{- range $name, $part := pick .Values "postgresql-ha" "valkey-cluster" }}
{{- if $part.enabled }}
---
{{ include "standin.statefulSet" (dict "root" $ "name" (printf "%s-%s" $.Release.Name $name)) }}
{{- end }}
{{- end }}
