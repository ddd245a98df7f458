apiVersion: v1
kind: ConfigMap
metadata:
  name: example
  labels:
    openpolicyagent.org/policy: rego
  annotations:
    openpolicyagent.org/kube-mgmt-status: ''
