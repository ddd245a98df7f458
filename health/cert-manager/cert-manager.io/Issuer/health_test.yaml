tests:
  - inputPath: testdata/ready.yaml
    healthStatus:
      status: Healthy
      message: Ready
  - inputPath: testdata/failed.yaml
    healthStatus:
      status: Degraded
      message: the Secret example-ca does not exist
  - inputPath: testdata/no-status.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the Ready condition
  - inputPath: testdata/stale.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the new spec to be observed
  - inputPath: testdata/stale-failure.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the new spec to be observed
  - inputPath: testdata/deleting.yaml
    healthStatus:
      status: Progressing
      message: Pending deletion
