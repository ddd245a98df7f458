apiVersion: ops.crossplane.io/v1alpha1
kind: Operation
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: Succeeded
      status: Unknown
      reason: PipelineRunning
    - type: ValidPipeline
      status: 'False'
      reason: MissingCapabilities
      message: a function lacks a required capability
      observedGeneration: 1
