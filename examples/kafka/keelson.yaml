name: kafka-example

clusters:
  infra-test: {}

health: [strimzi]

helmDefaults:
  createNamespace: true

releases:
  # Plays the Strimzi operator on the sandbox.
  - name: stand-in
    namespace: kafka-example
    chart: ./charts/stand-in

  - name: kafka
    namespace: kafka-example
    chart: ./charts/kafka
    needs: [stand-in]

  - name: topics
    namespace: kafka-example
    chart: ./charts/topics
    values: [topics.yaml.gotmpl]
    needs: [kafka]

  - name: billing
    namespace: kafka-example
    chart: ./charts/consumer
    values: [{topic: payments}]
    needs: [topics]

  - name: shipping
    namespace: kafka-example
    chart: ./charts/consumer
    values: [{topic: orders}]
    needs: [topics]
