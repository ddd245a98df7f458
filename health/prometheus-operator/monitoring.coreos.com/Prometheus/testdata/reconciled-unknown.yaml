apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: Available
      status: 'True'
      observedGeneration: 2
    - type: Reconciled
      status: Unknown
      reason: NotFound
      observedGeneration: 2
