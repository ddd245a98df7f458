apiVersion: pkg.crossplane.io/v1beta1
kind: Lock
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: Resolved
      status: Unknown
