apiVersion: example.crossplane.io/v1
kind: ImageConfig
metadata:
  name: example
  generation: 2
