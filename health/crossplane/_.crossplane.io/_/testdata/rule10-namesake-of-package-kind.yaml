apiVersion: lambda.aws.crossplane.io/v1beta1
kind: Function
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: Ready
      status: 'True'
      reason: Available
    - type: Synced
      status: 'True'
      reason: ReconcileSuccess
      observedGeneration: 2
