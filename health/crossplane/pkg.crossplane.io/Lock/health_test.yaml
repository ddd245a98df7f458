tests:
  - inputPath: testdata/resolved.yaml
    healthStatus:
      status: Healthy
      message: Dependencies are resolved
  - inputPath: testdata/no-status.yaml
    healthStatus:
      status: Healthy
      message: No dependency problem is reported
  - inputPath: testdata/deleting.yaml
    healthStatus:
      status: Progressing
      message: Pending deletion
  - inputPath: testdata/stale.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the new spec to be observed
  - inputPath: testdata/failed.yaml
    healthStatus:
      status: Degraded
      message: no version satisfies the constraints
  - inputPath: testdata/unknown.yaml
    healthStatus:
      status: Progressing
      message: Resolved is Unknown
