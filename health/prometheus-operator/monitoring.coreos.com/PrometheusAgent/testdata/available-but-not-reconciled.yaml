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
      observedGeneration: 2
    - type: Reconciled
      status: 'False'
      reason: ReconciliationFailed
      message: the Secret example-tls does not exist
      observedGeneration: 2
