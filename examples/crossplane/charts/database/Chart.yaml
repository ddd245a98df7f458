apiVersion: v2
name: database
version: 1.0.0
description: A PostgreSQL database, as a Crossplane managed resource.
