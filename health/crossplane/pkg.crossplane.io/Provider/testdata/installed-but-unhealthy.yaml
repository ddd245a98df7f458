# A normal start looks like this too.
apiVersion: pkg.crossplane.io/v1
kind: Provider
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: Installed
      status: 'True'
      reason: ActivePackageRevision
      observedGeneration: 2
    - type: Healthy
      status: 'False'
      reason: UnhealthyPackageRevision
      message: the package is not healthy yet
      observedGeneration: 2
