apiVersion: pkg.crossplane.io/v1alpha1
kind: ControllerConfig
metadata:
  name: example
  generation: 2
