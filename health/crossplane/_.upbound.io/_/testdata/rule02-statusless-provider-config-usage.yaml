apiVersion: aws.upbound.io/v1beta1
kind: ProviderConfigUsage
metadata:
  name: example
  generation: 2
