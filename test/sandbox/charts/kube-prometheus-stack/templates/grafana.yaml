{{- if .Values.grafana.enabled }}
{{ include "standin.deployment" (dict "root" . "name" (printf "%s-grafana" .Release.Name)) }}
{{- end }}
{{- if or .Values.grafana.enabled .Values.grafana.forceDeployDashboards }}
{{- $panels := list }}
{{- range $row, $metric := list "cpu" "memory" "disk" "network" "load" "pressure" "filesystem" "sockstat" }}
{{- $query := printf "sum by (instance) ({__name__=~\"node_%s.*\"})" $metric }}
{{- $position := dict "x" 0 "y" (mul $row 8) "w" 24 "h" 8 }}
{{- $panels = append $panels (dict "title" (title $metric) "type" "timeseries" "gridPos" $position "targets" (list (dict "expr" $query))) }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
{{ include "standin.metadata" (dict "root" . "name" (printf "%s-dashboard-nodes" .Release.Name) "labels" (dict "grafana_dashboard" "1")) }}
data:
  nodes.json: | {{- toPrettyJson (dict "title" "Nodes (stand-in)" "panels" $panels) | nindent 4 }}
{{- end }}
