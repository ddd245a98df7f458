apiVersion: apiextensions.crossplane.io/v1alpha1
kind: ManagedResourceDefinition
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: Established
      status: 'False'
      reason: InactiveManagedResource
      observedGeneration: 2
