{{- $single := .Values.singleBinary }}
{{- $app := dict "root" . "name" .Release.Name "port" 3100 }}
{{- $pods := dict "replicas" $single.replicas "resources" $single.resources "config" .Values.loki }}
{{- $_ := set $pods "args" (list (print "-mode=" .Values.deploymentMode)) }}
{{- $size := dict "requests" (dict "storage" $single.persistence.size) }}
{{- $_ := merge $pods (dict "claim" "storage" "claimSpec" (dict "accessModes" (list "ReadWriteOnce") "resources" $size)) }}
apiVersion: v1
kind: ConfigMap
{{ include "standin.metadata" $app }}
data:
  config.yaml: | {{- toYaml .Values.loki | nindent 4 }}
---
{{ include "standin.statefulSet" (merge $pods $app) }}
---
{{ include "standin.service" $app }}
{{- if .Values.monitoring.serviceMonitor.enabled }}
---
{{ include "standin.serviceMonitor" $app }}
{{- end }}
