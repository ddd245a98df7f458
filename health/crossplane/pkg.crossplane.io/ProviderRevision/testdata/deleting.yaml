apiVersion: pkg.crossplane.io/v1
kind: ProviderRevision
metadata:
  name: example
  generation: 2
  deletionTimestamp: '2026-01-01T00:00:00Z'
status:
  conditions:
    - type: RevisionHealthy
      status: 'True'
      reason: HealthyPackageRevision
      observedGeneration: 2
    - type: RuntimeHealthy
      status: 'True'
      reason: HealthyPackageRevision
      observedGeneration: 2
