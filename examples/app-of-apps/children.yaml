apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: cert-manager
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform.git
    targetRevision: main
    path: examples/app-of-apps/cert-manager
  destination: {server: https://kubernetes.default.svc, namespace: cert-manager}
  syncPolicy:
    automated: {}
    syncOptions: [CreateNamespace=true]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: monitoring
  namespace: argocd
  annotations:
    wavegate.io/depends-on: cert-manager
    # Its changes wait for a sync window. That is no reason to hold the shop.
    wavegate.io/on-sync-window: pass
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform.git
    targetRevision: main
    path: examples/app-of-apps/monitoring
  destination: {server: https://kubernetes.default.svc, namespace: monitoring}
  syncPolicy:
    automated: {}
    syncOptions: [CreateNamespace=true]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
  annotations:
    wavegate.io/depends-on: cert-manager, monitoring
    wavegate.io/wait-for: none
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform.git
    targetRevision: main
    path: examples/app-of-apps/shop
  destination: {server: https://kubernetes.default.svc, namespace: shop}
  syncPolicy:
    automated: {}
    syncOptions: [CreateNamespace=true]
