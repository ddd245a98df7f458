apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata:
  name: example
  generation: 2
  deletionTimestamp: '2026-01-01T00:00:00Z'
status:
  conditions:
    - type: Ready
      status: 'True'
      reason: KeyPairVerified
      observedGeneration: 2
