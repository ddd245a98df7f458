apiVersion: v1
kind: ConfigMap
metadata:
  name: example
  labels:
    openpolicyagent.org/policy: rego
  annotations:
    openpolicyagent.org/kube-mgmt-status: '{"status":"error","error":{"code":"invalid_parameter","message":"example.rego:3: unexpected eof"}}'
    openpolicyagent.org/kube-mgmt-retries: many
