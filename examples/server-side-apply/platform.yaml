# Negative waves under server-side apply. The ConfigMap passes through as written, however large it grows.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: crds
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: "-2"
    wavegate.io/wait-for: children
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform.git
    targetRevision: v1.0.0
    path: crds
  destination: {server: https://kubernetes.default.svc, namespace: monitoring}
  syncPolicy:
    automated: {}
    syncOptions: [ServerSideApply=true]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: monitoring
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
    wavegate.io/wait-for: children
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform.git
    targetRevision: v1.0.0
    path: monitoring
  destination: {server: https://kubernetes.default.svc, namespace: monitoring}
  syncPolicy:
    automated: {}
    syncOptions: [ServerSideApply=true, CreateNamespace=true]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: dashboards
  annotations:
    argocd.argoproj.io/sync-options: ServerSideApply=true
data:
  overview.json: |
    {"title": "Overview", "panels": []}
