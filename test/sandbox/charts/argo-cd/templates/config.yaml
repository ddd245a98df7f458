{{- $configs := .Values.configs }}
{{- $partOf := dict "app.kubernetes.io/part-of" "argocd" }}
{{- $cm := merge (deepCopy $configs.cm) (dict "url" (print "https://" .Values.global.domain)) }}
{{- range $name, $settings := dict "argocd-cm" $cm "argocd-cmd-params-cm" $configs.params "argocd-rbac-cm" $configs.rbac }}
---
apiVersion: v1
kind: ConfigMap
{{ include "standin.metadata" (dict "root" $ "name" $name "labels" $partOf "annotations" $settings.annotations) }}
{{- /* As upstream: two names are reserved, values become strings, and an empty one drops its key. */}}
{{- $data := dict }}
{{- range $key, $value := omit $settings "create" "annotations" }}
{{- with toString $value }}
{{- $_ := set $data $key . }}
{{- end }}
{{- end }}
{{- with $data }}
data: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
---
apiVersion: v1
kind: Secret
{{ include "standin.metadata" (dict "root" . "name" "argocd-secret" "labels" $partOf) }}
{{- with $configs.secret.argocdServerAdminPassword }}
data:
  admin.password: {{ b64enc . }}
  admin.passwordMtime: {{ required "set configs.secret.argocdServerAdminPasswordMtime with the password" $configs.secret.argocdServerAdminPasswordMtime | b64enc }}
{{- end }}
{{- range $name, $repository := $configs.repositories }}
---
apiVersion: v1
kind: Secret
{{ include "standin.metadata" (dict "root" $ "name" (print "argocd-repo-" $name) "labels" (dict "argocd.argoproj.io/secret-type" "repository")) }}
stringData: {{- toYaml $repository | nindent 2 }}
{{- end }}
