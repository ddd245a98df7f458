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
