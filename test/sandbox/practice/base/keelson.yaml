name: practice
clusters:
  infra-test: {labels: {tier: test}}
  production: {labels: {tier: production}}
environments:
  test:
    clusters: [tier=test]
    branches: ["*"]
  production:
    clusters: [tier=production]
    after: [test]
    rollout: {waves: [1, 100%]}
repositories:
  - {name: community, url: "https://grafana-community.github.io/helm-charts"}
include: [releases/*.yaml]
