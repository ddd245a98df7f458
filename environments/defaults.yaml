# What every environment starts from. Each cluster's file adds `domain`.
replicas: 1 # of the stateless services
logLevel: info

ingress:
  className: nginx
  issuer: letsencrypt # a cert-manager ClusterIssuer

prometheus:
  retention: 3d
  memory: 1Gi
  storage: 10Gi

alertmanager:
  email: platform@example.org

loki:
  retention: 72h
  storage: 10Gi

gitea:
  storage: 10Gi
