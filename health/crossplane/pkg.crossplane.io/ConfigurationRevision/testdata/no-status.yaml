apiVersion: pkg.crossplane.io/v1
kind: ConfigurationRevision
metadata:
  name: example
  generation: 2
