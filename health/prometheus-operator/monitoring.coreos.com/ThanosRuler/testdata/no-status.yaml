apiVersion: monitoring.coreos.com/v1
kind: ThanosRuler
metadata:
  name: example
  generation: 2
