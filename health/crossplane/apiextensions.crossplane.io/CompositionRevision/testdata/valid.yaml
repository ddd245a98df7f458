apiVersion: apiextensions.crossplane.io/v1
kind: CompositionRevision
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: ValidPipeline
      status: 'True'
      reason: ValidPipeline
      observedGeneration: 2
    - type: Synced
      status: 'True'
      reason: ReconcileSuccess
      observedGeneration: 2
