apiVersion: rds.aws.crossplane.io/v1beta1
kind: DBInstance
metadata:
  name: example
  generation: 2
  annotations:
    crossplane.io/paused: 'true'
status:
  conditions:
    - type: Ready
      status: 'True'
      reason: Available
    - type: Synced
      status: 'True'
      reason: ReconcileSuccess
      observedGeneration: 2
