apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: strimzi
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: "1"
    wavegate.io/wait-for: children
spec:
  project: default
  source:
    repoURL: https://strimzi.io/charts/
    chart: strimzi-kafka-operator
    targetRevision: "{{ .Values.strimziVersion }}"
  destination: {server: https://kubernetes.default.svc, namespace: "{{ .Release.Namespace }}"}
  syncPolicy:
    automated: {}
    syncOptions: [ServerSideApply=true]
