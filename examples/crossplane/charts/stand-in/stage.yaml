# Answers each new spec as a provider would. The cloud that it imagines grows a disk, and
# refuses to shrink one; the database works either way, so Ready is always True.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: crossplane-example
spec:
  resourceRef: {apiGroup: rds.aws.m.upbound.io/v1beta1, kind: Instance}
  selector:
    matchExpressions:
      - jq:
          key: '[.status.conditions[]? | select(.type == "Synced") | .observedGeneration] != [.metadata.generation]'
          operator: In
          values: ["true"]
  steps:
    - patch:
        subresource: status
        root: status
        template: |
          {{ $wanted := .spec.forProvider.allocatedStorage | toString | atoi }}
          {{ $actual := dig "status" "atProvider" "allocatedStorage" 0 . | toString | atoi }}
          atProvider:
            allocatedStorage: {{ max $wanted $actual }}
          conditions:
            - type: Ready
              status: "True"
              reason: Available
            - type: Synced
              observedGeneration: {{ .metadata.generation }}
              {{ if lt $wanted $actual }}
              status: "False"
              reason: ReconcileError
              message: "update failed: storage cannot shrink from {{ $actual }} GB to {{ $wanted }} GB"
              {{ else }}
              status: "True"
              reason: ReconcileSuccess
              {{ end }}
