apiVersion: ops.crossplane.io/v1alpha1
kind: WatchOperation
metadata:
  name: example
  generation: 2
