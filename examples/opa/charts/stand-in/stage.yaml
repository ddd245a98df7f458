# Reports on a policy in the annotations that kube-mgmt uses. It compiles no Rego: a policy
# is good when it has as many closing braces as opening ones.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: opa-example
spec:
  resourceRef: {apiGroup: v1, kind: ConfigMap}
  selector:
    matchLabels:
      openpolicyagent.org/policy: rego
    matchExpressions:
      - jq: {key: .metadata.namespace, operator: In, values: [opa-example]}
      # There is no report yet, or it is the wrong one for the policy as it is now.
      - jq:
          key: >-
            (.data["policy.rego"] // "" | if ([scan("[{]")] | length) == ([scan("[}]")] | length) then "ok" else "error" end)
            != (.metadata.annotations["openpolicyagent.org/kube-mgmt-status"] // "{}" | fromjson | .status)
          operator: In
          values: ["true"]
  steps:
    - patch:
        template: |
          {{ $rego := dig "data" "policy.rego" "" . }}
          metadata:
            annotations:
              openpolicyagent.org/kube-mgmt-retries: "0"
              {{ if eq (len (splitList "{" $rego)) (len (splitList "}" $rego)) }}
              openpolicyagent.org/kube-mgmt-status: '{"status":"ok"}'
              {{ else }}
              openpolicyagent.org/kube-mgmt-status: '{"status":"error","error":{"code":"rego_parse_error","message":"policy.rego: unbalanced braces"}}'
              {{ end }}
