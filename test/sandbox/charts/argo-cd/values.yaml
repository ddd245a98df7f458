# A stand-in's defaults, under the upstream chart's key names.
image: {tag: ""}
crds: {install: true, keep: true}
global:
  domain: argocd.example.org
  logging: {level: info}
configs:
  cm:
    # A default in one string, which a user's own value replaces whole.
    resource.exclusions: |
      - {apiGroups: [coordination.k8s.io], kinds: [Lease]}
      - {apiGroups: [discovery.k8s.io], kinds: [EndpointSlice]}
  params: {}
  rbac: {}
  secret: {}
  repositories: {}
  clusterCredentials: {}
extraObjects: []
controller:
  resources: {}
  metrics:
    enabled: false
    serviceMonitor: {enabled: false}
server:
  replicas: 1
  ingress: {enabled: false, annotations: {}, tls: false}
dex: {enabled: false}
redisSecretInit: {enabled: true}
