apiVersion: pkg.crossplane.io/v1
kind: ConfigurationRevision
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: RevisionHealthy
      status: 'False'
      reason: UnhealthyPackageRevision
      message: cannot parse the package
      observedGeneration: 2
