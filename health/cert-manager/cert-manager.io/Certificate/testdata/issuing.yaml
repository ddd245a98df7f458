apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: Ready
      status: 'False'
      reason: DoesNotExist
      message: the Secret does not exist
      observedGeneration: 2
    - type: Issuing
      status: 'True'
      reason: DoesNotExist
      observedGeneration: 2
