apiVersion: kafka.strimzi.io/v1beta2
kind: Kafka
metadata:
  name: example
  generation: 2
  annotations:
    strimzi.io/pause-reconciliation: 'true'
status:
  observedGeneration: 1
  conditions:
    - type: Ready
      status: 'True'
