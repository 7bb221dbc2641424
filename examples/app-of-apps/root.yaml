# Apply this once. From then on it manages itself, and each commit to main reaches the children wave by wave.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: root
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform.git
    targetRevision: main
    path: examples/app-of-apps
    plugin: {name: wavegate}
  destination: {server: https://kubernetes.default.svc, namespace: argocd}
  syncPolicy:
    automated: {prune: true}
    # No gate runs between retries, so a fix has to wait out the pause.
    retry: {limit: 5, backoff: {duration: 5s, maxDuration: 15s}}
