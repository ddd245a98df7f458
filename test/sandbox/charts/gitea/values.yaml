# A stand-in's defaults, under the upstream chart's key names.
image: {tag: ""}
gitea:
  admin: {username: admin, email: admin@example.org, password: ""}
  config: {}
  metrics:
    enabled: false
    token: ""
    serviceMonitor: {enabled: false}
strategy: {type: RollingUpdate}
persistence: {size: 1Gi}
resources: {}
ingress:
  enabled: false
  annotations: {}
  hosts: [{host: git.example.org}]
  tls: []
postgresql-ha: {enabled: false}
valkey-cluster: {enabled: false}
