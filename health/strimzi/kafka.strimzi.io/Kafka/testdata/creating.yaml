apiVersion: kafka.strimzi.io/v1beta2
kind: Kafka
metadata:
  name: example
  generation: 2
status:
  conditions:
    - type: NotReady
      status: 'True'
      reason: Creating
      message: the cluster is being deployed
