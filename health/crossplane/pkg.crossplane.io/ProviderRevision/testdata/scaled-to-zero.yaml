apiVersion: pkg.crossplane.io/v1
kind: ProviderRevision
metadata:
  name: example
  generation: 2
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
    - type: RuntimeActive
      status: 'False'
      reason: AwaitingActivation
