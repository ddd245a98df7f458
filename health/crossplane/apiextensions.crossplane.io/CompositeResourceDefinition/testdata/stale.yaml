apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: Established
      status: 'True'
      reason: WatchingCompositeResource
      observedGeneration: 1
