apiVersion: kafka.strimzi.io/v1
kind: KafkaNodePool
metadata:
  name: brokers
  labels:
    strimzi.io/cluster: main
  annotations:
    argocd.argoproj.io/sync-wave: "2"
spec:
  replicas: {{ .Values.brokers }}
  roles: [controller, broker]
  storage: {type: ephemeral}
---
apiVersion: kafka.strimzi.io/v1
kind: Kafka
metadata:
  name: main
  annotations:
    argocd.argoproj.io/sync-wave: "3"
spec:
  kafka:
    listeners: [{name: plain, port: 9092, type: internal, tls: false}]
