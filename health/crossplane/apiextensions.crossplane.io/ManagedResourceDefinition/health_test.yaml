tests:
  - inputPath: testdata/established.yaml
    healthStatus:
      status: Healthy
      message: Established
  - inputPath: testdata/inactive.yaml
    healthStatus:
      status: Healthy
      message: Inactive
  - inputPath: testdata/pending.yaml
    healthStatus:
      status: Progressing
      message: Established is Unknown (PendingManagedResource)
  - inputPath: testdata/no-status.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the Established condition
  - inputPath: testdata/stale.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the new spec to be observed
  - inputPath: testdata/deleting.yaml
    healthStatus:
      status: Progressing
      message: Pending deletion
