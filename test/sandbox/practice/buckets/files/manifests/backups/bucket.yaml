apiVersion: storage.example.org/v1
kind: Bucket
metadata:
  name: backups
spec:
  gigabytes: 50
