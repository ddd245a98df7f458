apiVersion: aws.upbound.io/v1beta1
kind: ProviderConfig
metadata:
  name: example
  generation: 2
status:
  users: 3
