name: crossplane-example

clusters:
  infra-test: {}

health: [crossplane]

helmDefaults:
  createNamespace: true

releases:
  # Plays Crossplane and its AWS provider on the sandbox.
  - name: stand-in
    namespace: crossplane-example
    chart: ./charts/stand-in

  - name: database
    namespace: crossplane-example
    chart: ./charts/database
    values: [database.yaml.gotmpl]
    needs: [stand-in]
