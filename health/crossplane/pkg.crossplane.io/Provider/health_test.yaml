tests:
  - inputPath: testdata/healthy.yaml
    healthStatus:
      status: Healthy
      message: Installed and healthy
  - inputPath: testdata/no-status.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the Installed condition
  - inputPath: testdata/paused.yaml
    healthStatus:
      status: Suspended
      message: Reconciliation is paused
  - inputPath: testdata/pull-failed.yaml
    healthStatus:
      status: Degraded
      message: 'cannot pull registry.example.org/example:v9: not found'
  - inputPath: testdata/installed-but-unhealthy.yaml
    healthStatus:
      status: Progressing
      message: the package is not healthy yet
  - inputPath: testdata/healthy-but-not-installed.yaml
    healthStatus:
      status: Progressing
      message: Installed is False (UnpackingPackage)
  - inputPath: testdata/deleting.yaml
    healthStatus:
      status: Progressing
      message: Pending deletion
  - inputPath: testdata/healthy-absent.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the Healthy condition
  - inputPath: testdata/stale.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the new spec to be observed
  - inputPath: testdata/inactive.yaml
    healthStatus:
      status: Suspended
      message: Installed is False (InactivePackageRevision)
  - inputPath: testdata/awaiting-activation.yaml
    healthStatus:
      status: Healthy
      message: Installed and healthy
