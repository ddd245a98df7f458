apiVersion: v1
kind: ConfigMap
metadata:
  name: example
  labels:
    openpolicyagent.org/data: opa
  annotations:
    openpolicyagent.org/data-status: '{"status":"error","error":{"code":"invalid_parameter","message":"users.json is not JSON"}}'
