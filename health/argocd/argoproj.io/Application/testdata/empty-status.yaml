apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: example
  generation: 2
status:
  sync: {}
  health: {}
