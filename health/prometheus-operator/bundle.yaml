description: Prometheus, PrometheusAgent, Alertmanager and ThanosRuler of the Prometheus operator

timeouts:
  # A restarted pod replays its write-ahead log before it is ready. The grace
  # is for a Secret that the configuration needs and that arrives a bit later.
  - {group: monitoring.coreos.com, kind: Prometheus, timeout: 15m, grace: 30s}
  - {group: monitoring.coreos.com, kind: PrometheusAgent, timeout: 15m, grace: 30s}
  - {group: monitoring.coreos.com, kind: Alertmanager, timeout: 10m, grace: 30s}
  - {group: monitoring.coreos.com, kind: ThanosRuler, timeout: 10m, grace: 30s}
