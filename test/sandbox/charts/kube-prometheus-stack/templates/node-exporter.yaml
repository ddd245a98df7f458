{{- $app := dict "root" . "name" (printf "%s-node-exporter" .Release.Name) "port" 9100 }}
apiVersion: apps/v1
kind: DaemonSet
{{ include "standin.metadata" $app }}
spec: {{- include "standin.pods" $app | nindent 2 }}
