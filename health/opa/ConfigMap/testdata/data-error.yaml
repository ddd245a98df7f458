apiVersion: v1
kind: ConfigMap
metadata:
  name: example
  labels:
    openpolicyagent.org/data: opa
  annotations:
    openpolicyagent.org/kube-mgmt-status: '{"status":"error","error":{"code":"invalid_parameter","message":"users.json is not JSON"}}'
    openpolicyagent.org/kube-mgmt-retries: '0'
