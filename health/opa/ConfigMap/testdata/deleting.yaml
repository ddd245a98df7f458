apiVersion: v1
kind: ConfigMap
metadata:
  name: example
  deletionTimestamp: '2026-01-01T00:00:00Z'
