apiVersion: pkg.crossplane.io/v1beta1
kind: ImageConfig
metadata:
  name: example
  generation: 2
