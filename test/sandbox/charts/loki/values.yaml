# A stand-in's defaults, under the upstream chart's key names.
image: {tag: ""}
deploymentMode: Monolithic
singleBinary:
  replicas: 1
  persistence: {size: 1Gi}
  resources: {}
loki: {}
monitoring:
  serviceMonitor: {enabled: false}
read: {replicas: 0}
write: {replicas: 0}
backend: {replicas: 0}
gateway: {enabled: false}
chunksCache: {enabled: false}
resultsCache: {enabled: false}
