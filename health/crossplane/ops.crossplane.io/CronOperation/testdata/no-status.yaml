apiVersion: ops.crossplane.io/v1alpha1
kind: CronOperation
metadata:
  name: example
  generation: 2
