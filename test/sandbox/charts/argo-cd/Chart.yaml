apiVersion: v2
name: argo-cd
version: 10.1.1
appVersion: "v3.4.4"
description: A stand-in for the upstream argo-cd chart, for Keelson's sandbox. It runs nothing.
annotations:
  keelson.example.org/stand-in: "true"
