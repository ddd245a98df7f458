{{- if .Values.redisSecretInit.enabled }}
{{- $job := dict "root" . "name" (printf "%s-redis-secret-init" .Release.Name) }}
{{- $hook := dict "helm.sh/hook" "pre-install,pre-upgrade" "helm.sh/hook-delete-policy" "before-hook-creation" }}
apiVersion: batch/v1
kind: Job
{{ include "standin.metadata" (merge (dict "annotations" $hook) $job) }}
spec:
  backoffLimit: 0
  template:
    metadata:
      labels: {{- include "standin.labels" $job | nindent 8 }}
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: {{ include "standin.image" $job }}
{{- end }}
