apiVersion: v2
name: stand-in
version: 1.0.0
description: A stand-in for the Strimzi operator, for Keelson's sandbox.
