tests:
  - inputPath: testdata/synced-without-operation.yaml
    healthStatus:
      status: Healthy
      message: Synced and healthy
  - inputPath: testdata/synced.yaml
    healthStatus:
      status: Healthy
      message: Synced and healthy
  - inputPath: testdata/deleting.yaml
    healthStatus:
      status: Progressing
      message: Pending deletion
  - inputPath: testdata/no-status.yaml
    healthStatus:
      status: Progressing
      message: Waiting for Argo CD to compare the current spec
  - inputPath: testdata/empty-status.yaml
    healthStatus:
      status: Progressing
      message: Waiting for Argo CD to compare the current spec
  - inputPath: testdata/stale-source.yaml
    healthStatus:
      status: Progressing
      message: Waiting for Argo CD to compare the current spec
  - inputPath: testdata/stale-namespace.yaml
    healthStatus:
      status: Progressing
      message: Waiting for Argo CD to compare the current spec
  - inputPath: testdata/stale-server.yaml
    healthStatus:
      status: Progressing
      message: Waiting for Argo CD to compare the current spec
  - inputPath: testdata/stale-removed-field.yaml
    healthStatus:
      status: Progressing
      message: Waiting for Argo CD to compare the current spec
  - inputPath: testdata/stale-false-in-values-object.yaml
    healthStatus:
      status: Progressing
      message: Waiting for Argo CD to compare the current spec
  - inputPath: testdata/stale-sources.yaml
    healthStatus:
      status: Progressing
      message: Waiting for Argo CD to compare the current spec
  - inputPath: testdata/stale-with-error.yaml
    healthStatus:
      status: Progressing
      message: 'Waiting for Argo CD to compare the current spec; last reported: InvalidSpecError: no such project'
  - inputPath: testdata/omitted-zero-fields.yaml
    healthStatus:
      status: Healthy
      message: Synced and healthy
  - inputPath: testdata/inferred-server.yaml
    healthStatus:
      status: Healthy
      message: Synced and healthy
  - inputPath: testdata/multi-source.yaml
    healthStatus:
      status: Healthy
      message: Synced and healthy
  - inputPath: testdata/hydrated.yaml
    healthStatus:
      status: Healthy
      message: Synced and healthy
  - inputPath: testdata/stale-hydrated.yaml
    healthStatus:
      status: Progressing
      message: Waiting for Argo CD to compare the current spec
  - inputPath: testdata/sync-requested.yaml
    healthStatus:
      status: Progressing
      message: A sync is requested
  - inputPath: testdata/sync-running.yaml
    healthStatus:
      status: Progressing
      message: waiting for the hook create-topics
  - inputPath: testdata/sync-terminating.yaml
    healthStatus:
      status: Progressing
      message: A sync is running
  - inputPath: testdata/comparison-error.yaml
    healthStatus:
      status: Degraded
      message: 'ComparisonError: the repository is unreachable'
  - inputPath: testdata/several-errors.yaml
    healthStatus:
      status: Degraded
      message: 'ComparisonError: cart does not render; ComparisonError: shop does not render; SyncError: no message'
  - inputPath: testdata/warning.yaml
    healthStatus:
      status: Healthy
      message: Synced and healthy
  - inputPath: testdata/failed-at-current-revision.yaml
    healthStatus:
      status: Degraded
      message: a hook failed
  - inputPath: testdata/failed-at-old-revision.yaml
    healthStatus:
      status: Healthy
      message: Synced and healthy
  - inputPath: testdata/failed-and-out-of-sync.yaml
    healthStatus:
      status: Degraded
      message: The last sync failed
  - inputPath: testdata/failed-at-current-revisions.yaml
    healthStatus:
      status: Degraded
      message: a hook failed
  - inputPath: testdata/degraded.yaml
    healthStatus:
      status: Degraded
      message: A resource of the application is degraded
  - inputPath: testdata/suspended.yaml
    healthStatus:
      status: Suspended
      message: A resource of the application is suspended
  - inputPath: testdata/healthy-but-out-of-sync.yaml
    healthStatus:
      status: Progressing
      message: Sync status is OutOfSync
  - inputPath: testdata/out-of-sync-manual.yaml
    healthStatus:
      status: Progressing
      message: Sync status is OutOfSync and automated sync is off
  - inputPath: testdata/progressing.yaml
    healthStatus:
      status: Progressing
      message: Health is Progressing
  - inputPath: testdata/missing.yaml
    healthStatus:
      status: Progressing
      message: Health is Missing
  - inputPath: testdata/health-empty.yaml
    healthStatus:
      status: Progressing
      message: Health is Unknown
