apiVersion: rds.aws.m.upbound.io/v1beta1
kind: Instance
metadata:
  name: orders
spec:
  forProvider:
    region: eu-west-1
    engine: postgres
    instanceClass: db.t4g.medium
    allocatedStorage: {{ .Values.storageGB }}
