apiVersion: v2
name: gitea
version: 12.6.0
appVersion: "1.26.2"
description: A stand-in for the upstream gitea chart, for Keelson's sandbox. It runs nothing.
annotations:
  keelson.example.org/stand-in: "true"
