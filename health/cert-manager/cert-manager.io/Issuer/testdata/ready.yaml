apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: Ready
      status: 'True'
      reason: KeyPairVerified
      observedGeneration: 2
