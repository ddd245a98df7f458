apiVersion: monitoring.coreos.com/v1alpha1
kind: PrometheusAgent
metadata:
  name: example
  generation: 2
spec:
  mode: DaemonSet
status:
  conditions:
    - type: Available
      status: 'False'
      reason: StatefulSetNotFound
      observedGeneration: 2
    - type: Reconciled
      status: 'True'
      observedGeneration: 2
