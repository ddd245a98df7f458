apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: gitea
  namespace: argocd
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  destination: {server: "https://kubernetes.default.svc", namespace: practice}
  source:
    repoURL: https://dl.gitea.com/charts
    chart: gitea
    targetRevision: 12.6.0
    helm:
      valuesObject:
        persistence: {size: 2Gi}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
