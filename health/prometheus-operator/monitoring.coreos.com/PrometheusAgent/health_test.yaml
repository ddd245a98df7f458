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
  - inputPath: testdata/daemonset.yaml
    healthStatus:
      status: Healthy
      message: Reconciled; the DaemonSet's pods are not reported
