apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaUser
metadata:
  name: example
  generation: 2
status:
  observedGeneration: 2
  conditions:
    - type: Warning
      status: 'True'
      reason: DeprecatedFields
      message: a field is deprecated
    - type: NotReady
      status: 'True'
      reason: InvalidResourceException
      message: the spec is invalid
