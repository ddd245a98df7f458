apiVersion: v2
name: grafana
version: 12.11.1
appVersion: "13.2.0"
description: A stand-in for the upstream grafana chart, for Keelson's sandbox. It runs nothing.
annotations:
  keelson.example.org/stand-in: "true"
