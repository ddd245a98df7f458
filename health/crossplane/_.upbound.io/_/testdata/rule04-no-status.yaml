# Just created, or the provider is not running. This must not pass.
apiVersion: rds.aws.upbound.io/v1beta1
kind: Instance
metadata:
  name: example
  generation: 2
