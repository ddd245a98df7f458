description: Strimzi Kafka clusters, topics and users

# Deleting any of these can lose messages. A KafkaNodePool has no check,
# because it never reports Ready; its Kafka does.
protect:
  - {group: kafka.strimzi.io, kind: Kafka}
  - {group: kafka.strimzi.io, kind: KafkaNodePool}
  - {group: kafka.strimzi.io, kind: KafkaTopic}

timeouts:
  # Brokers roll one at a time. The grace outlasts the operator's two-minute
  # reconciliation period, so that one failed pass gets its retry.
  - {group: kafka.strimzi.io, kind: Kafka, timeout: 20m, grace: 3m}
