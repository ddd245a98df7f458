releases:
  - name: backups
    namespace: practice
    chart: ../manifests/backups
