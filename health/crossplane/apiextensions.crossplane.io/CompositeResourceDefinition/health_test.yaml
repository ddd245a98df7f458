tests:
  - inputPath: testdata/established.yaml
    healthStatus:
      status: Healthy
      message: Established
  - inputPath: testdata/offered.yaml
    healthStatus:
      status: Healthy
      message: Established and Offered
  - inputPath: testdata/established-but-not-offered.yaml
    healthStatus:
      status: Progressing
      message: Offered is False (TerminatingCompositeResourceClaim)
  - inputPath: testdata/offered-absent.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the Offered condition
  - inputPath: testdata/no-status.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the Established condition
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
