# Five instances roll out one after another. Each waits up to 30 minutes for the one before, then goes on.
# The gates are in the generated apps, so they also order updates.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: shop
  namespace: argocd
spec:
  generators:
    - list:
        elements:
          - {name: shop-1, previous: ""}
          - {name: shop-2, previous: application/shop-1}
          - {name: shop-3, previous: application/shop-2}
          - {name: shop-4, previous: application/shop-3}
          - {name: shop-5, previous: application/shop-4}
  template:
    metadata:
      name: "{{name}}"
    spec:
      project: default
      source:
        repoURL: https://git.example.com/platform.git
        targetRevision: main
        path: examples/sequential/shop
        plugin:
          name: wavegate
          parameters:
            - {name: requires, array: ["{{previous}}"]}
            - {name: timeout, string: "1800"}
            - {name: onTimeout, string: continue}
      destination: {server: https://kubernetes.default.svc, namespace: "{{name}}"}
      syncPolicy:
        automated: {}
        syncOptions: [CreateNamespace=true]
