logLevel: debug

ingress:
  issuer: letsencrypt-staging

argocd:
  # Set this to the current time whenever the password in secrets.sops.yaml changes.
  adminPasswordChanged: "2026-01-01T00:00:00Z"
