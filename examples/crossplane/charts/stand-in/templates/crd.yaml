# Not the provider's CRD: it has the same name, and accepts any content.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: instances.rds.aws.m.upbound.io
spec:
  group: rds.aws.m.upbound.io
  scope: Namespaced
  names: {kind: Instance, plural: instances}
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
