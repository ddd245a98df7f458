apiVersion: pkg.crossplane.io/v1
kind: ProviderRevision
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: Healthy
      status: 'False'
      reason: UnhealthyPackageRevision
