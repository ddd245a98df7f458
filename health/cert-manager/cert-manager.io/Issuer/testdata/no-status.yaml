apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: example
  generation: 2
