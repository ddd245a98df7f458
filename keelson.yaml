# The platform layer of five clusters. docs/reference-estate.md describes it.
name: platform
defaultBranch: main

# A cluster's kubeconfig context has the cluster's name, unless `context` says otherwise.
clusters:
  infra-test:
    labels: {tier: test, role: platform}
    values: [environments/infra-test/clusters/infra-test.yaml]
  development:
    labels: {tier: staging, role: apps}
    values: [environments/development/clusters/development.yaml]
  demo:
    labels: {tier: staging, role: apps}
    values: [environments/demo/clusters/demo.yaml]
  production:
    labels: {tier: production, role: apps}
    values: [environments/production/clusters/production.yaml]
  devops:
    labels: {tier: production, role: devops}
    values: [environments/production/clusters/devops.yaml]

# Later layers win: an environment's values, its secrets, then the cluster's values.
environments:
  infra-test:
    clusters: [infra-test]
    branches: ["*"] # shared by every branch; the other environments admit only main
    values: [environments/defaults.yaml, environments/infra-test/values.yaml]
    secrets: [environments/infra-test/secrets.sops.yaml]
  development:
    clusters: [development]
    after: [infra-test]
    values: [environments/defaults.yaml, environments/development/values.yaml]
    secrets: [environments/development/secrets.sops.yaml]
  demo:
    clusters: [demo]
    after: [infra-test]
    values: [environments/defaults.yaml, environments/demo/values.yaml]
    secrets: [environments/demo/secrets.sops.yaml]
  production:
    clusters: [production, devops]
    after: [development, demo]
    rollout: {waves: [production, devops], soak: 5s, onFailure: rollback} # a real fleet would soak for minutes
    values: [environments/defaults.yaml, environments/production/values.yaml]
    secrets: [environments/production/secrets.sops.yaml]

# These gate Keelson's rollouts, and become Argo CD's health checks too: see releases/delivery.yaml.
health: [argocd, cert-manager, crossplane, opa, prometheus-operator, strimzi]

repositories:
  - {name: argo, url: "https://argoproj.github.io/argo-helm"}
  - {name: gitea, url: "https://dl.gitea.com/charts"}
  - {name: grafana-community, url: "https://grafana-community.github.io/helm-charts"}
  - {name: jetstack, url: "https://charts.jetstack.io"}
  - {name: prometheus-community, url: "https://prometheus-community.github.io/helm-charts"}

helmDefaults:
  createNamespace: true
  wait: true
  timeout: 600 # seconds

include: [releases/*.yaml]
