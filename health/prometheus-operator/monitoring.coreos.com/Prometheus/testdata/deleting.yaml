apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata:
  name: example
  generation: 2
  deletionTimestamp: '2026-01-01T00:00:00Z'
status:
  conditions:
    - type: Available
      status: 'True'
      observedGeneration: 2
    - type: Reconciled
      status: 'True'
      observedGeneration: 2
