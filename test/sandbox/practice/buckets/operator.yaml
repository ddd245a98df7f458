apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: buckets.storage.example.org
spec:
  group: storage.example.org
  scope: Namespaced
  names: {kind: Bucket, plural: buckets}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
# Plays an operator that reports a phase and no conditions, and that refuses more than 100 GB.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: practice-bucket
spec:
  resourceRef: {apiGroup: storage.example.org/v1, kind: Bucket}
  selector:
    matchExpressions:
      - jq: {key: '.status.observedGeneration != .metadata.generation', operator: In, values: ["true"]}
  steps:
    - patch:
        subresource: status
        root: status
        template: |
          observedGeneration: {{ .metadata.generation }}
          {{ if gt (.spec.gigabytes | toString | atoi) 100 }}
          phase: Failed
          message: the quota is 100 GB
          {{ else }}
          phase: Available
          message: ""
          {{ end }}
