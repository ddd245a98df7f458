{{- $common := dict "root" . "labels" (dict "app.kubernetes.io/part-of" "argocd") }}
{{- $pods := dict "args" (list (print "--loglevel=" .Values.global.logging.level)) "config" (pick .Values.configs "cm" "params") }}

{{- $controller := merge (dict "name" (printf "%s-application-controller" .Release.Name) "port" 8082) $common }}
{{ include "standin.statefulSet" (merge (dict "resources" .Values.controller.resources) $controller $pods) }}
{{- if .Values.controller.metrics.enabled }}
---
{{ include "standin.service" $controller }}
{{- /* As upstream: only on a cluster that serves the kind. */}}
{{- if and .Values.controller.metrics.serviceMonitor.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1") }}
---
{{ include "standin.serviceMonitor" $controller }}
{{- end }}
{{- end }}

{{- $server := merge (dict "name" (printf "%s-server" .Release.Name) "port" 8080) $common }}
---
{{ include "standin.deployment" (merge (dict "replicas" .Values.server.replicas) $server $pods) }}
---
{{ include "standin.service" $server }}
{{- with .Values.server.ingress }}
{{- if .enabled }}
{{- $host := $.Values.global.domain }}
{{- $tls := ternary (list (dict "secretName" "argocd-server-tls" "hosts" (list $host))) list .tls }}
---
{{ include "standin.ingress" (merge (dict "className" .ingressClassName "annotations" .annotations "hosts" (list (dict "host" $host)) "tls" $tls) $server) }}
{{- end }}
{{- end }}
---
{{ include "standin.deployment" (merge (dict "name" (printf "%s-repo-server" .Release.Name)) $common $pods) }}
{{- if .Values.dex.enabled }}
---
{{ include "standin.deployment" (merge (dict "name" (printf "%s-dex-server" .Release.Name)) $common $pods) }}
{{- end }}
