apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata:
  name: example
  generation: 2
