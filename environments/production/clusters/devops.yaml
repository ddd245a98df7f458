domain: devops.example.org

gitea:
  storage: 100Gi
