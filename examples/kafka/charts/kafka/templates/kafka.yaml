apiVersion: kafka.strimzi.io/v1
kind: Kafka
metadata:
  name: events
spec:
  kafka:
    listeners:
      - {name: plain, port: 9092, type: internal, tls: false}
