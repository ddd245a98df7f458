apiVersion: v2
name: stand-in
version: 1.0.0
description: A stand-in for OPA and kube-mgmt, for Keelson's sandbox.
