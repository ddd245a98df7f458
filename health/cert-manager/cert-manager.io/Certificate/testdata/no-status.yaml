apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: example
  generation: 2
