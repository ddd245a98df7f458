description: OPA policies and data that kube-mgmt loads from ConfigMaps
