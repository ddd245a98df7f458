apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: example
  generation: 2
  deletionTimestamp: '2026-01-01T00:00:00Z'
status:
  conditions:
    - type: ResourcesUpToDate
      status: 'True'
      reason: ApplicationSetUpToDate
