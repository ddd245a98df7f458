apiVersion: v1
kind: Secret
{{ include "standin.metadata" (dict "root" . "name" (printf "%s-config" .Release.Name)) }}
stringData:
  app.ini: | {{- include "standin.ini" .Values.gitea.config | trim | nindent 4 }}
  {{- with .Values.gitea.metrics.token }}
  metrics-token: {{ quote . }}
  {{- end }}
---
apiVersion: v1
kind: PersistentVolumeClaim
{{ include "standin.metadata" (dict "root" . "name" "gitea-shared-storage" "annotations" (dict "helm.sh/resource-policy" "keep")) }}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: {{ .Values.persistence.size }}}
