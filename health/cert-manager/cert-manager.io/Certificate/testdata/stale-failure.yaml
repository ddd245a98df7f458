apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: example
  generation: 2
status:
  lastFailureTime: '2026-01-01T00:00:00Z'
  conditions:
    - type: Ready
      status: 'False'
      reason: DoesNotExist
      message: the Secret does not exist
      observedGeneration: 2
    - type: Issuing
      status: 'False'
      reason: Failed
      message: the order for www.example.org failed
      observedGeneration: 1
