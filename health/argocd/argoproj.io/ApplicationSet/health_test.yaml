tests:
  - inputPath: testdata/up-to-date.yaml
    healthStatus:
      status: Healthy
      message: The applications are up to date
  - inputPath: testdata/no-status.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the applications to be generated
  - inputPath: testdata/deleting.yaml
    healthStatus:
      status: Progressing
      message: Pending deletion
  - inputPath: testdata/error.yaml
    healthStatus:
      status: Degraded
      message: two applications share a name
  - inputPath: testdata/generator-failed.yaml
    healthStatus:
      status: Degraded
      message: the repository is unreachable
  - inputPath: testdata/invalid-rollout.yaml
    healthStatus:
      status: Degraded
      message: a step selects nothing
  - inputPath: testdata/rolling-out.yaml
    healthStatus:
      status: Progressing
      message: step 1 is rolling out
  - inputPath: testdata/not-up-to-date.yaml
    healthStatus:
      status: Progressing
      message: ResourcesUpToDate is False
