domain: production.example.org

prometheus:
  memory: 4Gi
  storage: 200Gi
