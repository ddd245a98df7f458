releases:
  - name: grafana
    namespace: practice
    chart: community/grafana
    version: 12.10.0
    values: [../values/grafana.yaml]
