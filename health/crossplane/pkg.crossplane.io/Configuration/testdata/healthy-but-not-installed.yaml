apiVersion: pkg.crossplane.io/v1
kind: Configuration
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: Installed
      status: 'False'
      reason: UnpackingPackage
      observedGeneration: 2
    - type: Healthy
      status: 'True'
      reason: HealthyPackageRevision
      observedGeneration: 2
