apiVersion: rds.aws.crossplane.io/v1beta1
kind: DBInstance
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
