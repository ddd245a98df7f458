apiVersion: v1
kind: ConfigMap
metadata:
  name: gateway-policy
  labels:
    openpolicyagent.org/policy: rego
data:
  policy.rego: {{ .Values.rego | quote }}
