apiVersion: ops.crossplane.io/v1alpha1
kind: CronOperation
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: Scheduling
      status: 'True'
      reason: ScheduleActive
      observedGeneration: 2
    - type: Synced
      status: 'True'
      reason: ReconcileSuccess
      observedGeneration: 1
