# Calls a Kafka Ready five seconds after each new spec, as if its brokers had started.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: kafka-example
spec:
  resourceRef: {apiGroup: kafka.strimzi.io/v1, kind: Kafka}
  selector:
    matchExpressions:
      - jq: {key: '.status.observedGeneration != .metadata.generation', operator: In, values: ["true"]}
  delay: {durationMilliseconds: 5000}
  steps:
    - patch:
        subresource: status
        root: status
        template: |
          observedGeneration: {{ .metadata.generation }}
          conditions: [{type: Ready, status: "True"}]
