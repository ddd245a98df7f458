apiVersion: v2
name: gateway
version: 1.0.0
description: A service that depends on the policy. Its image does not exist.
