apiVersion: v2
name: grafana
version: 12.10.0
appVersion: "13.1.0"
description: A stand-in for the upstream grafana chart, for Keelson's sandbox. It runs nothing.
annotations:
  keelson.example.org/stand-in: "true"
