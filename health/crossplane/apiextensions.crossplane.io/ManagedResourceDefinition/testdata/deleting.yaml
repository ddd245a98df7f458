apiVersion: apiextensions.crossplane.io/v1alpha1
kind: ManagedResourceDefinition
metadata:
  name: example
  generation: 2
  deletionTimestamp: '2026-01-01T00:00:00Z'
status:
  conditions:
    - type: Established
      status: 'True'
      reason: EstablishedManagedResource
      observedGeneration: 2
