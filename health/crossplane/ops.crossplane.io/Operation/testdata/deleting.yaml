apiVersion: ops.crossplane.io/v1alpha1
kind: Operation
metadata:
  name: example
  generation: 2
  deletionTimestamp: '2026-01-01T00:00:00Z'
status:
  conditions:
    - type: Succeeded
      status: Unknown
      reason: PipelineRunning
