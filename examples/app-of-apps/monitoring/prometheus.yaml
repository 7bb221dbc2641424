# A stand-in for the real manifests.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: prometheus
spec:
  selector:
    matchLabels: {app: prometheus}
  template:
    metadata:
      labels: {app: prometheus}
    spec:
      containers:
        - {name: prometheus, image: "registry.example.com/prometheus:1.0.0"}
