apiVersion: ops.crossplane.io/v1alpha1
kind: WatchOperation
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: Watching
      status: 'True'
      reason: WatchActive
      observedGeneration: 2
    - type: Synced
      status: 'True'
      reason: ReconcileSuccess
      observedGeneration: 2
