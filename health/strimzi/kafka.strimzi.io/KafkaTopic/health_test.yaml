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
      message: partitions cannot be decreased
  - inputPath: testdata/unmanaged.yaml
    healthStatus:
      status: Healthy
      message: Not managed by the operator
  - inputPath: testdata/stale-failure.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the new spec to be observed
