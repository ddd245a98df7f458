description: Argo CD Applications, healthy only once synced, and ApplicationSets

timeouts:
  # An Application waits for a whole rollout of its own, and a brief outage of
  # its repository is reported as an error.
  - {group: argoproj.io, kind: Application, timeout: 15m, grace: 60s}
