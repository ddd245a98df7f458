apiVersion: ops.crossplane.io/v1alpha1
kind: Operation
metadata:
  name: example
  generation: 2
