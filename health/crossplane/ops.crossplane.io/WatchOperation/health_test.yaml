tests:
  - inputPath: testdata/active.yaml
    healthStatus:
      status: Healthy
      message: Watching
  - inputPath: testdata/failed.yaml
    healthStatus:
      status: Degraded
      message: cannot start the watch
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
      message: Waiting for the Watching condition
  - inputPath: testdata/stale.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the new spec to be observed
