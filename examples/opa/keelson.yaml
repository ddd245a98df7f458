name: opa-example

clusters:
  infra-test: {}

health: [opa]

helmDefaults:
  createNamespace: true

releases:
  # Plays OPA and kube-mgmt on the sandbox.
  - name: stand-in
    namespace: opa-example
    chart: ./charts/stand-in

  - name: policy
    namespace: opa-example
    chart: ./charts/policy
    values: [policy.yaml.gotmpl]
    needs: [stand-in]

  # Asks OPA about every request, so it must not start before the policy is loaded.
  - name: gateway
    namespace: opa-example
    chart: ./charts/gateway
    needs: [policy]
