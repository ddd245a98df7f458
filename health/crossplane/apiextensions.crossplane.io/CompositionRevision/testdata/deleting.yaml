apiVersion: apiextensions.crossplane.io/v1
kind: CompositionRevision
metadata:
  name: example
  generation: 2
  deletionTimestamp: '2026-01-01T00:00:00Z'
status:
  conditions:
    - type: ValidPipeline
      status: 'True'
      reason: ValidPipeline
      observedGeneration: 2
