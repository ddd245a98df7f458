apiVersion: kafka.strimzi.io/v1beta2
kind: Kafka
metadata:
  name: example
  generation: 2
status:
  observedGeneration: 2
  conditions:
    - type: ReconciliationPaused
      status: 'True'
