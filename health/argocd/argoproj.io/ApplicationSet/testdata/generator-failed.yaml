apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: ResourcesUpToDate
      status: 'True'
      reason: ApplicationSetUpToDate
    - type: ParametersGenerated
      status: 'False'
      reason: ErrorOccurred
      message: the repository is unreachable
