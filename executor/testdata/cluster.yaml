apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata: {name: n1, labels: {pool: batch}}
    status: {allocatable: {cpu: "4", pods: "110"}, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: Node
    metadata: {name: n2}
    status: {allocatable: {cpu: "4", pods: "110"}, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {namespace: shop, name: web, uid: web}
    spec:
      replicas: 1
      template:
        spec: {containers: [{name: web}]}
  - apiVersion: v1
    kind: Pod
    metadata:
      namespace: shop
      name: web-0
      ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: web, uid: web, controller: true}]
    spec: {nodeName: n1, containers: [{name: web}]}
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
