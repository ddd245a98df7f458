apiVersion: kafka.strimzi.io/v1beta2
kind: Kafka
metadata:
  name: example
  generation: 2
status:
  observedGeneration: 1
  conditions:
    - type: Ready
      status: 'True'
