apiVersion: v1
kind: Secret
{{ include "standin.metadata" (dict "root" . "name" (printf "%s-alertmanager" .Release.Name)) }}
data:
  alertmanager.yaml: {{ toYaml .Values.alertmanager.config | b64enc }}
