{{- $app := dict "root" . "name" .Release.Name "port" 3000 }}
{{- $pods := dict "strategy" .Values.strategy "resources" .Values.resources "config" .Values.gitea.config "claim" "data" }}
{{- $_ := set $pods "volumes" (list (dict "name" "data" "persistentVolumeClaim" (dict "claimName" "gitea-shared-storage"))) }}
{{- /* As upstream: the password is plain text in the Deployment, so only masking by value hides it. */}}
{{- $env := list }}
{{- range $key, $value := .Values.gitea.admin }}
{{- $env = append $env (dict "name" (print "GITEA_ADMIN_" (upper $key)) "value" (toString $value)) }}
{{- end }}
{{- $_ := set $pods "env" $env }}
{{ include "standin.deployment" (merge $pods $app) }}
---
{{ include "standin.service" $app }}
{{- if and .Values.gitea.metrics.enabled .Values.gitea.metrics.serviceMonitor.enabled }}
---
{{ include "standin.serviceMonitor" $app }}
{{- end }}
{{- if .Values.ingress.enabled }}
---
{{ include "standin.ingress" (merge (pick .Values.ingress "className" "annotations" "hosts" "tls") $app) }}
{{- end }}
