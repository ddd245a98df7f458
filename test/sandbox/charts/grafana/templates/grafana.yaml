{{- $app := dict "root" . "name" .Release.Name "port" 3000 }}
{{- $pods := dict "replicas" .Values.replicas "resources" .Values.resources }}
{{- $_ := set $pods "config" (pick .Values "adminPassword" "grafana.ini" "datasources") }}
{{- $_ := set $pods "args" (list (print "--watch-dashboards=" .Values.sidecar.dashboards.enabled)) }}
{{- $password := dict "secretKeyRef" (dict "name" .Release.Name "key" "admin-password") }}
{{- $_ := set $pods "env" (list (dict "name" "ADMIN_PASSWORD" "valueFrom" $password)) }}
{{ include "standin.deployment" (merge $pods $app) }}
---
{{ include "standin.service" $app }}
{{- if .Values.serviceMonitor.enabled }}
---
{{ include "standin.serviceMonitor" $app }}
{{- end }}
{{- with .Values.ingress }}
{{- if .enabled }}
{{- $hosts := list }}
{{- range .hosts }}
{{- $hosts = append $hosts (dict "host" .) }}
{{- end }}
---
{{ include "standin.ingress" (merge (dict "className" .ingressClassName "annotations" .annotations "hosts" $hosts "tls" .tls) $app) }}
{{- end }}
{{- end }}
