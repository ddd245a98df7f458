tests:
  - inputPath: testdata/available.yaml
    healthStatus:
      status: Healthy
      message: Reconciled and available
  - inputPath: testdata/no-status.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the Reconciled condition
  - inputPath: testdata/paused.yaml
    healthStatus:
      status: Suspended
      message: Reconciliation is paused
  - inputPath: testdata/stale.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the new spec to be observed
  - inputPath: testdata/available-but-not-reconciled.yaml
    healthStatus:
      status: Degraded
      message: the Secret example-tls does not exist
  - inputPath: testdata/starting.yaml
    healthStatus:
      status: Progressing
      message: Available is False (NoPodReady)
  - inputPath: testdata/some-pods-not-ready.yaml
    healthStatus:
      status: Progressing
      message: Available is Degraded (SomePodsNotReady)
  - inputPath: testdata/rolling-update.yaml
    healthStatus:
      status: Progressing
      message: 1 of 2 pods are updated
  - inputPath: testdata/reconciled-unknown.yaml
    healthStatus:
      status: Progressing
      message: Reconciled is Unknown (NotFound)
  - inputPath: testdata/available-absent.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the Available condition
  - inputPath: testdata/nothing-selected.yaml
    healthStatus:
      status: Healthy
      message: Reconciled and available
  - inputPath: testdata/deleting.yaml
    healthStatus:
      status: Progressing
      message: Pending deletion
