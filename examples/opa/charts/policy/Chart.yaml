apiVersion: v2
name: policy
version: 1.0.0
description: A Rego policy in a ConfigMap, for kube-mgmt to load into OPA.
