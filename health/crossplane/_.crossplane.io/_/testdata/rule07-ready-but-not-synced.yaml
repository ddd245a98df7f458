# The database works, and every update to it is refused.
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
      status: 'False'
      reason: ReconcileError
      message: 'update failed: the instance class is not available in this region'
      observedGeneration: 2
