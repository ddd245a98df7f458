apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaUser
metadata:
  name: example
  generation: 2
