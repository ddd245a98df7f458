apiVersion: pkg.crossplane.io/v1
kind: ProviderRevision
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
