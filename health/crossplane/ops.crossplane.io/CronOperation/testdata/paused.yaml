apiVersion: ops.crossplane.io/v1alpha1
kind: CronOperation
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: Scheduling
      status: 'False'
      reason: SchedulePaused
    - type: Synced
      status: 'False'
      reason: ReconcilePaused
