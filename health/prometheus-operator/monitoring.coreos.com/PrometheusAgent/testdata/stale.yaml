apiVersion: monitoring.coreos.com/v1alpha1
kind: PrometheusAgent
metadata:
  name: example
  generation: 2
status:
  replicas: 2
  updatedReplicas: 2
  conditions:
    - type: Available
      status: 'True'
      observedGeneration: 1
    - type: Reconciled
      status: 'True'
      observedGeneration: 1
