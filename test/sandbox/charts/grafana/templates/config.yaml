{{- $app := dict "root" . "name" .Release.Name }}
apiVersion: v1
kind: Secret
{{ include "standin.metadata" $app }}
data:
  admin-user: {{ b64enc "admin" }}
  admin-password: {{ .Values.adminPassword | toString | b64enc | quote }}
---
apiVersion: v1
kind: ConfigMap
{{ include "standin.metadata" $app }}
data:
  grafana.ini: | {{- include "standin.ini" (index .Values "grafana.ini") | trim | nindent 4 }}
  {{- range $file, $content := .Values.datasources }}
  {{ $file }}: | {{- toYaml $content | nindent 4 }}
  {{- end }}
