apiVersion: v2
name: kube-prometheus-stack
version: 88.5.3
appVersion: "v0.93.1"
description: A stand-in for the upstream kube-prometheus-stack chart, for Keelson's sandbox. It runs nothing.
annotations:
  keelson.example.org/stand-in: "true"
