# Paused is deliberate, so it is not Degraded.
apiVersion: rds.aws.upbound.io/v1beta1
kind: Instance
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
