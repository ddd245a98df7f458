# A stand-in's defaults, under the upstream chart's key names.
image: {tag: ""}
grafana: {enabled: true, forceDeployDashboards: false}
prometheus:
  prometheusSpec:
    logLevel: info
    retention: 1d
    externalLabels: {}
    serviceMonitorSelectorNilUsesHelmValues: true
    resources: {}
    storageSpec: {}
alertmanager:
  config: {}
additionalPrometheusRulesMap: {}
