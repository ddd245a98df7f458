apiVersion: v1
kind: ConfigMap
metadata:
  name: example
  labels:
    openpolicyagent.org/data: opa
  annotations:
    openpolicyagent.org/kube-mgmt-status: '{"status":"ok"}'
    openpolicyagent.org/kube-mgmt-retries: '0'
