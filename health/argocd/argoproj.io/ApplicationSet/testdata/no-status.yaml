apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: example
  generation: 2
