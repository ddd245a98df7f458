apiVersion: monitoring.coreos.com/v1
kind: Alertmanager
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: Available
      status: 'False'
      reason: NoPodReady
      observedGeneration: 2
    - type: Reconciled
      status: 'True'
      observedGeneration: 2
