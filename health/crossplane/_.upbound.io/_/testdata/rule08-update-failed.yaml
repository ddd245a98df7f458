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
    - type: UpToDate
      status: 'False'
      reason: UpdateFailed
      message: 'update failed: the instance class is not available in this region'
