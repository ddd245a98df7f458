apiVersion: rds.aws.upbound.io/v1beta1
kind: Instance
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: Synced
      status: 'False'
      reason: ReconcileError
      message: 'cannot resolve references: the subnet group is not ready'
      observedGeneration: 2
