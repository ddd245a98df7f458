apiVersion: ops.crossplane.io/v1alpha1
kind: WatchOperation
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: Watching
      status: 'False'
      reason: WatchPaused
    - type: Synced
      status: 'False'
      reason: ReconcilePaused
