apiVersion: v2
name: stand-in
version: 1.0.0
description: A stand-in for Crossplane and its AWS provider, for Keelson's sandbox.
