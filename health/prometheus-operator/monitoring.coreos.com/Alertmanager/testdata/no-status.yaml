apiVersion: monitoring.coreos.com/v1
kind: Alertmanager
metadata:
  name: example
  generation: 2
