tests:
  - inputPath: testdata/rule01-deleting.yaml
    healthStatus:
      status: Progressing
      message: Pending deletion
  - inputPath: testdata/rule02-statusless-cluster-provider-config.yaml
    healthStatus:
      status: Healthy
      message: This kind reports no status
  - inputPath: testdata/rule02-statusless-provider-config-usage.yaml
    healthStatus:
      status: Healthy
      message: This kind reports no status
  - inputPath: testdata/rule02-statusless-provider-config.yaml
    healthStatus:
      status: Healthy
      message: This kind reports no status
  - inputPath: testdata/rule03-paused-annotation.yaml
    healthStatus:
      status: Suspended
      message: Reconciliation is paused
  - inputPath: testdata/rule03-paused-reason.yaml
    healthStatus:
      status: Suspended
      message: Reconciliation is paused
  - inputPath: testdata/rule04-empty-condition.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the first status
  - inputPath: testdata/rule04-empty-conditions.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the first status
  - inputPath: testdata/rule04-empty-status.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the first status
  - inputPath: testdata/rule04-no-status.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the first status
  - inputPath: testdata/rule05-stale-failure.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the new spec to be observed
  - inputPath: testdata/rule05-stale-pause.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the new spec to be observed
  - inputPath: testdata/rule05-stale-success.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the new spec to be observed
  - inputPath: testdata/rule06-ready-and-synced-but-async-failed.yaml
    healthStatus:
      status: Degraded
      message: 'async update failed: storage cannot be reduced'
  - inputPath: testdata/rule06-ready-but-async-failed.yaml
    healthStatus:
      status: Degraded
      message: 'async update failed: storage cannot be reduced'
  - inputPath: testdata/rule06-ready-but-both-failed.yaml
    healthStatus:
      status: Degraded
      message: 'async update failed: storage cannot be reduced'
  - inputPath: testdata/rule07-no-message.yaml
    healthStatus:
      status: Degraded
      message: Synced is False (ReconcileError)
  - inputPath: testdata/rule07-ready-but-not-synced.yaml
    healthStatus:
      status: Degraded
      message: 'update failed: the instance class is not available in this region'
  - inputPath: testdata/rule07-similar-to-unresolved-reference.yaml
    healthStatus:
      status: Degraded
      message: cannot resolve the endpoint
  - inputPath: testdata/rule07-unresolved-reference.yaml
    healthStatus:
      status: Progressing
      message: 'cannot resolve references: the subnet group is not ready'
  - inputPath: testdata/rule08-unavailable.yaml
    healthStatus:
      status: Degraded
      message: Ready is False (Unavailable)
  - inputPath: testdata/rule08-update-failed.yaml
    healthStatus:
      status: Degraded
      message: 'update failed: the instance class is not available in this region'
  - inputPath: testdata/rule09-async-ongoing.yaml
    healthStatus:
      status: Progressing
      message: AsyncOperation is False (Ongoing)
  - inputPath: testdata/rule09-update-requested.yaml
    healthStatus:
      status: Progressing
      message: UpToDate is False (UpdateRequested)
  - inputPath: testdata/rule10-generation-not-stamped.yaml
    healthStatus:
      status: Healthy
      message: Ready and synced
  - inputPath: testdata/rule10-generation-zero.yaml
    healthStatus:
      status: Healthy
      message: Ready and synced
  - inputPath: testdata/rule10-namespaced.yaml
    healthStatus:
      status: Healthy
      message: Ready and synced
  - inputPath: testdata/rule10-ready-and-synced.yaml
    healthStatus:
      status: Healthy
      message: Ready and synced
  - inputPath: testdata/rule11-creating.yaml
    healthStatus:
      status: Progressing
      message: Ready is False (Creating)
  - inputPath: testdata/rule11-ready-absent.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the Ready condition
  - inputPath: testdata/rule11-ready-unknown.yaml
    healthStatus:
      status: Progressing
      message: Ready is Unknown
  - inputPath: testdata/rule11-synced-absent.yaml
    healthStatus:
      status: Progressing
      message: Waiting for the Synced condition
  - inputPath: testdata/rule11-waiting.yaml
    healthStatus:
      status: Progressing
      message: Ready is False (Waiting)
