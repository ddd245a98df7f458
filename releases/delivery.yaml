releases:
  - name: argocd
    namespace: argocd
    chart: argo/argo-cd
    version: 10.1.1
    labels: {layer: delivery}
    values: [../values/argocd.yaml.gotmpl]
    # Compiled into argocd-cm, together with the bundles under `health` in keelson.yaml.
    argocd:
      exclusions: [cilium, karpenter, kyverno-reports, provider-config-usage]
      ignoreDifferences: [injected-certificates]
    needs: [monitoring/prometheus, cert-manager/cert-manager]

  - name: gitea
    namespace: gitea
    chart: gitea/gitea
    version: 12.6.0
    labels: {layer: delivery}
    # infra-test holds everything that runs elsewhere, so that any change can be tried there first.
    clusters: [role=devops, infra-test]
    values: [../values/gitea.yaml.gotmpl]
    secrets: ["../values/gitea/{{ .Cluster.Name }}.sops.yaml"]
    needs: [monitoring/prometheus, cert-manager/cert-manager]
