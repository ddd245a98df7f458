tests:
  - inputPath: testdata/ready.yaml
    healthStatus:
      status: Healthy
      message: Ready
  - inputPath: testdata/no-status.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the Ready condition
  - inputPath: testdata/stale.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the new spec to be observed
  - inputPath: testdata/paused.yaml
    healthStatus:
      status: Suspended
      message: Reconciliation is paused
  - inputPath: testdata/failed.yaml
    healthStatus:
      status: Degraded
      message: the spec is invalid
  - inputPath: testdata/stale-failure.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the new spec to be observed
  - inputPath: testdata/creating.yaml
    healthStatus:
      status: Progressing
      message: the cluster is being deployed
  - inputPath: testdata/ready-with-warnings.yaml
    healthStatus:
      status: Healthy
      message: Ready
  - inputPath: testdata/only-warnings.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the Ready condition
  - inputPath: testdata/paused-annotation.yaml
    healthStatus:
      status: Suspended
      message: Reconciliation is paused
  - inputPath: testdata/deleting.yaml
    healthStatus:
      status: Progressing
      message: Pending deletion
