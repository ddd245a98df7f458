apiVersion: apiextensions.crossplane.io/v1alpha1
kind: ManagedResourceActivationPolicy
metadata:
  name: example
  generation: 2
  annotations:
    crossplane.io/paused: 'true'
status:
  conditions:
    - type: Healthy
      status: 'True'
      reason: Running
      observedGeneration: 2
