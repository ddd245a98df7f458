apiVersion: rds.aws.crossplane.io/v1beta1
kind: DBInstance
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
    - type: LastAsyncOperation
      status: 'False'
      reason: AsyncUpdateFailure
      message: 'async update failed: storage cannot be reduced'
