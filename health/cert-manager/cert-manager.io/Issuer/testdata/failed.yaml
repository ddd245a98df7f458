apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: Ready
      status: 'False'
      reason: ErrGetKeyPair
      message: the Secret example-ca does not exist
      observedGeneration: 2
