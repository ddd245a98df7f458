apiVersion: monitoring.coreos.com/v1
kind: Alertmanager
metadata:
  name: example
  generation: 2
spec:
  paused: true
status:
  conditions:
    - type: Available
      status: 'True'
      observedGeneration: 2
    - type: Reconciled
      status: 'True'
      observedGeneration: 2
