apiVersion: rds.aws.upbound.io/v1beta1
kind: Instance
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
    - type: AsyncOperation
      status: 'False'
      reason: Ongoing
