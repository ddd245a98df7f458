apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: ParametersGenerated
      status: 'True'
      reason: ParametersGenerated
    - type: ResourcesUpToDate
      status: 'False'
