apiVersion: protection.crossplane.io/v1beta1
kind: ClusterUsage
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: Ready
      status: 'True'
      reason: Available
