apiVersion: v1
kind: ConfigMap
metadata:
  name: example
  labels:
    openpolicyagent.org/data: opa
  annotations:
    openpolicyagent.org/data-status: '{"status":"ok"}'
