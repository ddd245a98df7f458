# Written after the hook, so it lists only topics that have been made.
apiVersion: v1
kind: ConfigMap
metadata:
  name: topics
data:
  topics: {{ join "," .Values.topics | quote }}
