apiVersion: ops.crossplane.io/v1alpha1
kind: Operation
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: ValidPipeline
      status: 'True'
      reason: ValidPipeline
      observedGeneration: 2
    - type: Succeeded
      status: Unknown
      reason: PipelineRunning
