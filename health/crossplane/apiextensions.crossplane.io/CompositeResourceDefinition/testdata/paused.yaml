apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata:
  name: example
  generation: 2
  annotations:
    crossplane.io/paused: 'true'
status:
  conditions:
    - type: Established
      status: 'True'
      reason: WatchingCompositeResource
      observedGeneration: 2
