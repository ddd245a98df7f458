apiVersion: ops.crossplane.io/v1alpha1
kind: CronOperation
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: Scheduling
      status: 'False'
      reason: ScheduleInvalid
      message: cannot parse the schedule
    - type: Synced
      status: 'False'
      reason: ReconcileError
      message: cannot parse the schedule
