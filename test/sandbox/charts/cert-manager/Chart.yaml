apiVersion: v2
name: cert-manager
version: v1.21.1
appVersion: "v1.21.1"
description: A stand-in for the upstream cert-manager chart, for Keelson's sandbox. It runs nothing.
annotations:
  keelson.example.org/stand-in: "true"
