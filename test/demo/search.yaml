apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: search, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: search}}
  template:
    metadata:
      labels: {app: search}
      # It starts on the old nodes only, as if they alone had its image. No spec shows that.
      annotations: {sandbox/ready-on: "old-1,old-2"}
    spec:
      containers:
        - {name: search, image: shop/search:0.9, resources: {requests: {cpu: "1", memory: 4Gi}}}
