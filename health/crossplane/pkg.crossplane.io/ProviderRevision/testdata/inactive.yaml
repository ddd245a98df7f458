apiVersion: pkg.crossplane.io/v1
kind: ProviderRevision
metadata:
  name: example
  generation: 2
spec:
  desiredState: Inactive
status:
  conditions:
    - type: RevisionHealthy
      status: 'True'
      reason: HealthyPackageRevision
      observedGeneration: 2
