# Paused is deliberate, so it is not Degraded.
apiVersion: rds.aws.crossplane.io/v1beta1
kind: DBInstance
metadata:
  name: example
  generation: 2
spec:
  managementPolicies: []
status:
  conditions:
    - type: Ready
      status: 'True'
      reason: Available
    - type: Synced
      status: 'False'
      reason: ReconcilePaused
      observedGeneration: 2
