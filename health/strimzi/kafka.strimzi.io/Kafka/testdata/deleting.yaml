apiVersion: kafka.strimzi.io/v1beta2
kind: Kafka
metadata:
  name: example
  generation: 2
  deletionTimestamp: '2026-01-01T00:00:00Z'
status:
  observedGeneration: 2
  conditions:
    - type: Ready
      status: 'True'
