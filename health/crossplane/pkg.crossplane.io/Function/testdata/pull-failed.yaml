apiVersion: pkg.crossplane.io/v1
kind: Function
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: Installed
      status: 'False'
      reason: UnpackingPackage
      message: 'cannot pull registry.example.org/example:v9: not found'
      observedGeneration: 2
    - type: Healthy
      status: 'False'
      reason: UnhealthyPackageRevision
      observedGeneration: 2
