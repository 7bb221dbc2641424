# A stand-in for the real manifests.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cert-manager
spec:
  selector:
    matchLabels: {app: cert-manager}
  template:
    metadata:
      labels: {app: cert-manager}
    spec:
      containers:
        - {name: cert-manager, image: "registry.example.com/cert-manager:1.0.0"}
