apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaUser
metadata:
  name: example
  generation: 2
status:
  observedGeneration: 1
  conditions:
    - type: NotReady
      status: 'True'
      reason: InvalidResourceException
      message: the spec is invalid
