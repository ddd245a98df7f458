# Renders what the Application would.
repositories: [{name: gitea, url: "https://dl.gitea.com/charts"}]
releases:
  - {name: gitea, namespace: practice, chart: gitea/gitea, version: 12.6.0, values: [{persistence: {size: 2Gi}}]}
