apiVersion: pkg.crossplane.io/v1
kind: ConfigurationRevision
metadata:
  name: example
  generation: 2
  annotations:
    crossplane.io/paused: 'true'
status:
  conditions:
    - type: RevisionHealthy
      status: 'True'
      reason: HealthyPackageRevision
      observedGeneration: 2
