apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
    spec:
      containers:
        - name: consumer
          image: registry.example.org/{{ .Release.Name }}:1.0.0
          env:
            - {name: KAFKA_BROKERS, value: "events-kafka-bootstrap:9092"}
            - {name: KAFKA_TOPIC, value: {{ .Values.topic | quote }}}
