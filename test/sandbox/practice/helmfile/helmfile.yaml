environments:
  test: {kubeContext: infra-test}
  production: {kubeContext: production}
---
releases:
  - name: grafana
    namespace: practice
    chart: ./charts/grafana
    values: [{replicas: 2}]
