tests:
  - inputPath: testdata/running.yaml
    healthStatus:
      status: Healthy
      message: The policy is running
  - inputPath: testdata/errors.yaml
    healthStatus:
      status: Progressing
      message: one definition was not activated
  - inputPath: testdata/no-status.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the Healthy condition
  - inputPath: testdata/stale.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the new spec to be observed
  - inputPath: testdata/paused.yaml
    healthStatus:
      status: Suspended
      message: Reconciliation is paused
  - inputPath: testdata/deleting.yaml
    healthStatus:
      status: Progressing
      message: Pending deletion
