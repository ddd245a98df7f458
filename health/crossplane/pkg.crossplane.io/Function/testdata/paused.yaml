apiVersion: pkg.crossplane.io/v1
kind: Function
metadata:
  name: example
  generation: 2
  annotations:
    crossplane.io/paused: 'true'
status:
  conditions:
    - type: Installed
      status: 'True'
      reason: ActivePackageRevision
      observedGeneration: 2
    - type: Healthy
      status: 'True'
      reason: HealthyPackageRevision
      observedGeneration: 2
