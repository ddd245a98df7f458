description: cert-manager Certificates, Issuers and ClusterIssuers

timeouts:
  # An ACME challenge may have to wait for DNS.
  - {group: cert-manager.io, kind: Certificate, timeout: 10m}
  # A CA issuer is not ready while its own Secret is still being issued.
  - {group: cert-manager.io, kind: Issuer, timeout: 5m, grace: 60s}
  - {group: cert-manager.io, kind: ClusterIssuer, timeout: 5m, grace: 60s}
