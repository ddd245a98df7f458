{{- $app := dict "root" . "name" .Release.Name "port" 9402 }}
{{ include "standin.deployment" (merge (dict "replicas" .Values.replicaCount "resources" .Values.resources) $app) }}
---
{{ include "standin.service" $app }}
{{- if .Values.prometheus.servicemonitor.enabled }}
---
{{ include "standin.serviceMonitor" $app }}
{{- end }}
