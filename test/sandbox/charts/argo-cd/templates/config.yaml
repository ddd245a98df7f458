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
{{- /* As upstream: a field that is not a string fails the render. */}}
data:
  {{- range $field, $text := $repository }}
  {{ $field }}: {{ b64enc $text }}
  {{- end }}
{{- end }}
{{- range $name, $cluster := $configs.clusterCredentials }}
---
apiVersion: v1
kind: Secret
{{ include "standin.metadata" (dict "root" $ "name" (print "argocd-cluster-" $name) "labels" (dict "argocd.argoproj.io/secret-type" "cluster")) }}
{{- /* As upstream: config is encoded whatever it is, and namespaces is printed as it comes. */}}
stringData:
  name: {{ $name }}
  server: {{ required "a cluster needs a server" $cluster.server }}
  config: {{ required "a cluster needs a config" $cluster.config | toRawJson | quote }}
  {{- with $cluster.namespaces }}
  namespaces: {{ . }}
  {{- end }}
{{- end }}
