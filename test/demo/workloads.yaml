apiVersion: v1
kind: Namespace
metadata: {name: etl}
---
apiVersion: v1
kind: Namespace
metadata: {name: monitoring}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: network-agent, namespace: kube-system}
spec:
  selector: {matchLabels: {app: network-agent}}
  template:
    metadata:
      labels: {app: network-agent}
    spec:
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      containers:
        - {name: network-agent, image: platform/network-agent:2.4, resources: {requests: {cpu: 100m, memory: 128Mi}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: log-shipper, namespace: monitoring}
spec:
  selector: {matchLabels: {app: log-shipper}}
  template:
    metadata:
      labels: {app: log-shipper}
    spec:
      # The first mistake that the demo's plan runs into: this does not cover NoExecute.
      tolerations: [{operator: Exists, effect: NoSchedule}]
      containers:
        - {name: log-shipper, image: platform/log-shipper:3.1, resources: {requests: {cpu: 100m, memory: 128Mi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: dns, namespace: kube-system}
spec:
  replicas: 2
  selector: {matchLabels: {app: dns}}
  template:
    metadata:
      labels: {app: dns}
      annotations: {sandbox/start-seconds: "1.5", sandbox/stop-seconds: "0.5"}
    spec:
      priorityClassName: system-cluster-critical
      containers:
        - {name: dns, image: platform/dns:1.12, resources: {requests: {cpu: "100m", memory: 128Mi}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: dns, namespace: kube-system}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: dns}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: storefront, namespace: shop}
spec:
  replicas: 8
  selector: {matchLabels: {app: storefront}}
  template:
    metadata:
      labels: {app: storefront}
      annotations: {sandbox/start-seconds: "1.5", sandbox/stop-seconds: "0.5"}
    spec:
      containers:
        - {name: storefront, image: shop/storefront:5.2, resources: {requests: {cpu: "1", memory: 2Gi}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: storefront, namespace: shop}
spec:
  maxUnavailable: 25%
  selector: {matchLabels: {app: storefront}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout, namespace: shop}
spec:
  replicas: 4
  selector: {matchLabels: {app: checkout}}
  template:
    metadata:
      labels: {app: checkout}
      annotations: {sandbox/start-seconds: "1.5", sandbox/stop-seconds: "0.5"}
    spec:
      containers:
        - {name: checkout, image: shop/checkout:2.7, resources: {requests: {cpu: "1", memory: 2Gi}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: checkout, namespace: shop}
spec:
  minAvailable: 3
  selector: {matchLabels: {app: checkout}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: catalog, namespace: shop}
spec:
  replicas: 3
  selector: {matchLabels: {app: catalog}}
  template:
    metadata:
      labels: {app: catalog}
      annotations: {sandbox/start-seconds: "1.5", sandbox/stop-seconds: "0.5"}
    spec:
      containers:
        - {name: catalog, image: shop/catalog:1.4, resources: {requests: {cpu: "500m", memory: 1Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker, namespace: etl}
spec:
  replicas: 4
  selector: {matchLabels: {app: worker}}
  template:
    metadata:
      labels: {app: worker}
      annotations: {sandbox/start-seconds: "1.5", sandbox/stop-seconds: "0.5"}
    spec:
      nodeSelector: {pool: batch}
      # The second: the taint's value will be batch.
      tolerations: [{key: dedicated, value: etl}]
      containers:
        - {name: worker, image: etl/worker:8.0, resources: {requests: {cpu: "4", memory: 16Gi}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: worker, namespace: etl}
spec:
  maxUnavailable: 2
  selector: {matchLabels: {app: worker}}
