tests:
  - inputPath: testdata/healthy.yaml
    healthStatus:
      status: Healthy
      message: The revision is healthy
  - inputPath: testdata/no-status.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the revision's health
  - inputPath: testdata/paused.yaml
    healthStatus:
      status: Suspended
      message: Reconciliation is paused
  - inputPath: testdata/revision-unhealthy.yaml
    healthStatus:
      status: Degraded
      message: cannot parse the package
  - inputPath: testdata/revision-healthy-but-runtime-not.yaml
    healthStatus:
      status: Progressing
      message: the deployment is unavailable
