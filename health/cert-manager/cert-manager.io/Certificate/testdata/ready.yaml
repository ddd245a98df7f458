apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: Ready
      status: 'True'
      reason: Ready
      observedGeneration: 2
