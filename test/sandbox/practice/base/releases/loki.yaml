releases:
  - name: loki
    namespace: practice
    chart: community/loki
    version: 18.11.0
