apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: Ready
      status: 'False'
      reason: Expired
      message: the certificate has expired
      observedGeneration: 2
