apiVersion: apiextensions.crossplane.io/v1
kind: CompositionRevision
metadata:
  name: example
  generation: 2
