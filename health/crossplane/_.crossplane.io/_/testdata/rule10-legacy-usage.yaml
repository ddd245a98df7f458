apiVersion: apiextensions.crossplane.io/v1beta1
kind: Usage
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: Ready
      status: 'True'
      reason: Available
