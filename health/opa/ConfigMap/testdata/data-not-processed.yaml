apiVersion: v1
kind: ConfigMap
metadata:
  name: example
  labels:
    openpolicyagent.org/data: opa
