apiVersion: pkg.crossplane.io/v1
kind: FunctionRevision
metadata:
  name: example
  generation: 2
