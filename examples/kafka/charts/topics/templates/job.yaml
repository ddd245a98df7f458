apiVersion: batch/v1
kind: Job
metadata:
  name: create-topics
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: create-topics
          image: registry.example.org/kafka-tools:{{ .Values.imageTag }}
          command:
            - sh
            - -ec
            - |
              {{- range .Values.topics }}
              kafka-topics.sh --bootstrap-server events-kafka-bootstrap:9092 --create --if-not-exists --topic {{ . }}
              {{- end }}
