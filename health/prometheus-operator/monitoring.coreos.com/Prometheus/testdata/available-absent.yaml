apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: Reconciled
      status: 'True'
      observedGeneration: 2
