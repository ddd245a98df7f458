apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: example
  generation: 2
spec:
  source:
    repoURL: https://git.example.org/apps.git
    path: shop
    targetRevision: main
  destination:
    server: https://cluster.example.org
    namespace: shop
  syncPolicy:
    automated: {}
status:
  sync:
    status: Synced
    revision: bbb222
    comparedTo:
      source:
        repoURL: https://git.example.org/apps.git
        path: shop
        targetRevision: main
      destination:
        server: https://cluster.example.org
        namespace: shop
  health:
    status: Healthy
  operationState:
    phase: Succeeded
