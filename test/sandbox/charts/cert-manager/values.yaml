# A stand-in's defaults, under the upstream chart's key names.
image: {tag: ""}
crds: {enabled: false, keep: true}
replicaCount: 1
resources: {}
prometheus:
  servicemonitor: {enabled: false}
