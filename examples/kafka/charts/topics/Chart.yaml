apiVersion: v2
name: topics
version: 1.0.0
description: Makes Kafka topics with a hook Job. Its image does not exist.
