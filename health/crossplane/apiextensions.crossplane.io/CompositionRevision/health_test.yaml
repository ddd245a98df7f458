tests:
  - inputPath: testdata/valid.yaml
    healthStatus:
      status: Healthy
      message: The pipeline is valid
  - inputPath: testdata/no-conditions.yaml
    healthStatus:
      status: Healthy
      message: No pipeline problem is reported
  - inputPath: testdata/invalid-pipeline.yaml
    healthStatus:
      status: Degraded
      message: a function lacks a required capability
  - inputPath: testdata/not-validated.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the ValidPipeline condition
  - inputPath: testdata/stale.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the new spec to be observed
  - inputPath: testdata/deleting.yaml
    healthStatus:
      status: Progressing
      message: Pending deletion
