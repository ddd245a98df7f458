apiVersion: ops.crossplane.io/v1alpha1
kind: Operation
metadata:
  name: example
  generation: 2
  annotations:
    crossplane.io/paused: 'true'
status:
  conditions:
    - type: Succeeded
      status: Unknown
      reason: PipelineRunning
