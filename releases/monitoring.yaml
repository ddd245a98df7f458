releases:
  # Brings the ServiceMonitor CRD, so every release that is scraped needs it.
  - name: prometheus
    namespace: monitoring
    chart: prometheus-community/kube-prometheus-stack
    version: 88.5.3
    labels: {layer: monitoring}
    values: [../values/prometheus.yaml.gotmpl]

  - name: loki
    namespace: monitoring
    chart: grafana-community/loki
    version: 18.11.0
    labels: {layer: monitoring}
    values: [../values/loki.yaml.gotmpl]
    needs: [monitoring/prometheus]

  - name: grafana
    namespace: monitoring
    chart: grafana-community/grafana
    version: 12.11.1
    labels: {layer: monitoring}
    values: [../values/grafana.yaml.gotmpl]
    needs: [monitoring/prometheus, monitoring/loki, cert-manager/cert-manager]
