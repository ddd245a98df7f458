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
  - inputPath: testdata/deleting.yaml
    healthStatus:
      status: Progressing
      message: Pending deletion
  - inputPath: testdata/runtime-absent.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the RuntimeHealthy condition
  - inputPath: testdata/stale.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the new spec to be observed
  - inputPath: testdata/inactive.yaml
    healthStatus:
      status: Healthy
      message: The revision is healthy
  - inputPath: testdata/v1-healthy.yaml
    healthStatus:
      status: Healthy
      message: The revision is healthy
  - inputPath: testdata/v1-unhealthy.yaml
    healthStatus:
      status: Progressing
      message: Healthy is False (UnhealthyPackageRevision)
  - inputPath: testdata/scaled-to-zero.yaml
    healthStatus:
      status: Healthy
      message: The revision is healthy
