apiVersion: ops.crossplane.io/v1alpha1
kind: WatchOperation
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: Watching
      status: 'False'
      reason: WatchFailed
      message: cannot start the watch
    - type: Synced
      status: 'False'
      reason: ReconcileError
      message: cannot start the watch
