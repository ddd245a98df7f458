tests:
  - inputPath: testdata/succeeded.yaml
    healthStatus:
      status: Healthy
      message: The operation succeeded
  - inputPath: testdata/failed-with-valid-pipeline.yaml
    healthStatus:
      status: Degraded
      message: too many attempts failed
  - inputPath: testdata/invalid-pipeline.yaml
    healthStatus:
      status: Degraded
      message: a function lacks a required capability
  - inputPath: testdata/running.yaml
    healthStatus:
      status: Progressing
      message: Succeeded is Unknown (PipelineRunning)
  - inputPath: testdata/retrying.yaml
    healthStatus:
      status: Progressing
      message: the function timed out
  - inputPath: testdata/no-status.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the operation to start
  - inputPath: testdata/paused.yaml
    healthStatus:
      status: Suspended
      message: Reconciliation is paused
  - inputPath: testdata/stale.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the new spec to be observed
  - inputPath: testdata/deleting.yaml
    healthStatus:
      status: Progressing
      message: Pending deletion
