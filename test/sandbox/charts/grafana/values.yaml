# A stand-in's defaults, under the upstream chart's key names.
image: {tag: ""}
replicas: 1
adminPassword: ""
grafana.ini: {}
datasources: {}
sidecar:
  dashboards: {enabled: false}
resources: {}
ingress: {enabled: false, annotations: {}, hosts: [grafana.example.org], tls: []}
serviceMonitor: {enabled: false}
