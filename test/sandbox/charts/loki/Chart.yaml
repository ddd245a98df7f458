apiVersion: v2
name: loki
version: 18.11.0
appVersion: "3.7.6"
description: A stand-in for the upstream loki chart, for Keelson's sandbox. It runs nothing.
annotations:
  keelson.example.org/stand-in: "true"
