# A cache holds the CPU of a GPU pool, and the trainer that the pool is for tolerates the wrong value.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata: {name: web-1, labels: {pool: general}}
    status:
      allocatable: {cpu: "16", memory: 64Gi, pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: v1
    kind: Node
    metadata:
      name: gpu-1
      labels: {pool: gpu}
      annotations:
        taintctl/gpu-pool: >-
          {"format": 1, "owner": "ml-platform", "description": "training jobs", "reviewBy": "2099-03-01",
          "runs": [{"id": "r1", "changes": [{"field": "taint", "key": "dedicated", "effect": "NoSchedule", "after": "gpu"}]}]}
    spec:
      taints: [{key: dedicated, value: gpu, effect: NoSchedule}]
    status:
      allocatable: {cpu: "8", memory: 32Gi, pods: "110", nvidia.com/gpu: "4"}
      conditions: [{type: Ready, status: "True"}]

  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {namespace: shop, name: cache}
    spec:
      template:
        spec:
          tolerations: [{operator: Exists}]
          containers: [{name: main, resources: {requests: {cpu: "6", memory: 16Gi}}}]
  - apiVersion: v1
    kind: Pod
    metadata:
      namespace: shop
      name: cache-0
      ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: cache, controller: true}]
    spec:
      nodeName: gpu-1
      tolerations: [{operator: Exists}]
      containers: [{name: main, resources: {requests: {cpu: "6", memory: 16Gi}}}]
    status: {phase: Running}

  - apiVersion: v1
    kind: Pod
    metadata: {namespace: ml, name: trainer}
    spec:
      tolerations: [{key: dedicated, value: gpus, effect: NoSchedule}]
      containers: [{name: main, resources: {requests: {cpu: "4", nvidia.com/gpu: "1"}}}]
    status: {phase: Pending}
  - apiVersion: v1
    kind: Event
    metadata: {namespace: ml, name: trainer.1}
    involvedObject: {apiVersion: v1, kind: Pod, namespace: ml, name: trainer}
    reason: FailedScheduling
    message: "0/2 nodes are available: 1 Insufficient nvidia.com/gpu, 1 node(s) had untolerated taint(s)."
    lastTimestamp: "2027-03-01T11:58:00Z"

  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {namespace: kube-system, name: windows-agent}
    spec:
      template:
        spec:
          nodeSelector: {kubernetes.io/os: windows}
          tolerations: [{operator: Exists}]
          containers: [{name: main}]
