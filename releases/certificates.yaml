releases:
  # Issues the certificate of each Ingress, so every release that has one needs it.
  - name: cert-manager
    namespace: cert-manager
    chart: jetstack/cert-manager
    version: v1.21.1
    labels: {layer: certificates}
    values: [../values/cert-manager.yaml.gotmpl]
    needs: [monitoring/prometheus]
