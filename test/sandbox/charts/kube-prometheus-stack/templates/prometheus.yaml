{{- $spec := .Values.prometheus.prometheusSpec }}
{{- $app := dict "root" . "name" (printf "%s-kube-prometheus-prometheus" .Release.Name) "port" 9090 }}
{{- $pods := dict "resources" $spec.resources "config" $spec.externalLabels }}
{{- $_ := set $pods "args" (list (print "--log.level=" $spec.logLevel) (print "--storage.tsdb.retention.time=" $spec.retention)) }}
{{- with $spec.storageSpec.volumeClaimTemplate }}
{{- $_ := merge $pods (dict "claim" "data" "claimSpec" .spec) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
{{ include "standin.metadata" $app }}
data:
  serviceMonitorSelector: {{ ternary (print "release=" .Release.Name) "all" $spec.serviceMonitorSelectorNilUsesHelmValues }}
  prometheus.yaml: |
    global:
      external_labels: {{- toYaml $spec.externalLabels | nindent 8 }}
  {{- range $name, $rules := .Values.additionalPrometheusRulesMap }}
  {{ $name }}.rules.yaml: | {{- toYaml $rules | nindent 4 }}
  {{- end }}
---
{{ include "standin.statefulSet" (merge $pods $app) }}
---
{{ include "standin.service" $app }}
---
{{ include "standin.serviceMonitor" $app }}
