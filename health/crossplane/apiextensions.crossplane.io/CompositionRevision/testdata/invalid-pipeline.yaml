apiVersion: apiextensions.crossplane.io/v1
kind: CompositionRevision
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: ValidPipeline
      status: 'False'
      reason: MissingCapabilities
      message: a function lacks a required capability
      observedGeneration: 2
    - type: Synced
      status: 'True'
      reason: ReconcileSuccess
      observedGeneration: 2
