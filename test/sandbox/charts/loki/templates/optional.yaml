{{- range $name, $part := pick .Values "read" "write" "backend" "gateway" "chunksCache" "resultsCache" }}
{{- if or $part.enabled $part.replicas }}
---
{{ include "standin.deployment" (dict "root" $ "name" (printf "%s-%s" $.Release.Name (kebabcase $name)) "replicas" ($part.replicas | default 1)) }}
{{- end }}
{{- end }}
