tests:
  - inputPath: testdata/active.yaml
    healthStatus:
      status: Healthy
      message: Scheduling
  - inputPath: testdata/failed.yaml
    healthStatus:
      status: Degraded
      message: cannot parse the schedule
  - inputPath: testdata/active-but-not-synced.yaml
    healthStatus:
      status: Degraded
      message: cannot list operations
  - inputPath: testdata/paused.yaml
    healthStatus:
      status: Suspended
      message: Reconciliation is paused
  - inputPath: testdata/no-status.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the Scheduling condition
  - inputPath: testdata/stale.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the new spec to be observed
