replicas: 2

prometheus:
  retention: 30d
  storage: 50Gi

alertmanager:
  email: on-call@example.org

loki:
  retention: 720h
  storage: 50Gi

argocd:
  # Set this to the current time whenever the password in secrets.sops.yaml changes.
  adminPasswordChanged: "2026-01-01T00:00:00Z"
