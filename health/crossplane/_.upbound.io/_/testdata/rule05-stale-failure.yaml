# The new spec may be the repair.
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
      status: 'False'
      reason: ReconcileError
      message: 'update failed: the instance class is not available in this region'
      observedGeneration: 1
    - type: LastAsyncOperation
      status: 'False'
      reason: AsyncUpdateFailure
      message: 'async update failed: storage cannot be reduced'
