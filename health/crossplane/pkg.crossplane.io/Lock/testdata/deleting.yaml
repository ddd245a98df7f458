apiVersion: pkg.crossplane.io/v1beta1
kind: Lock
metadata:
  name: example
  generation: 2
  deletionTimestamp: '2026-01-01T00:00:00Z'
status:
  conditions:
    - type: Resolved
      status: 'True'
      reason: DependencyResolutionSucceeded
