apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata:
  name: example
  generation: 2
spec:
  group: platform.example.org
  claimNames:
    kind: Database
    plural: databases
status:
  conditions:
    - type: Established
      status: 'True'
      reason: WatchingCompositeResource
      observedGeneration: 2
