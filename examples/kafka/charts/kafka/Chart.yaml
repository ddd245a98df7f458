apiVersion: v2
name: kafka
version: 1.0.0
description: A Kafka cluster, as a Strimzi resource.
