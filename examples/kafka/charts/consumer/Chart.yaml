apiVersion: v2
name: consumer
version: 1.0.0
description: A service that reads one Kafka topic. Its image does not exist.
