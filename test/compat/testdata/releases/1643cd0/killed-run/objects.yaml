lease:
  metadata:
    annotations:
      taintctl/pulse: '{}'
    labels:
      app.kubernetes.io/managed-by: taintctl
      taintctl/plan: reserve-batch
    name: taintctl-reserve-batch
    namespace: kube-system
  spec:
    holderIdentity: 'system:serviceaccount:default:operator (root@vm, pid 28345, #gnqv)'
    leaseDurationSeconds: 15
    renewTime: "2026-12-31T17:46:35.614365Z"
nodes:
- metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: "0"
    labels:
      beta.kubernetes.io/os: linux
      kubernetes.io/hostname: n1
      kubernetes.io/os: linux
      pool: batch
    name: n1
  spec:
    taints:
    - effect: PreferNoSchedule
      key: theirs
  status:
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- metadata:
    annotations:
      cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"
      node.alpha.kubernetes.io/ttl: "0"
      taintctl/reserve-batch: '{"format":1,"owner":"platform","stateNamespace":"kube-system","runs":[{"id":"20261231-174635-ptne","started":"2026-12-31T17:46:35Z","wave":3,"changes":[{"field":"label","key":"reserved","after":"batch"},{"field":"taint","key":"dedicated","effect":"NoSchedule","after":"batch"},{"field":"cordon","after":"true"},{"field":"label","key":"node.kubernetes.io/exclude-from-external-load-balancers","after":"true"},{"field":"annotation","key":"cluster-autoscaler.kubernetes.io/scale-down-disabled","after":"true"}]}]}'
    labels:
      beta.kubernetes.io/os: linux
      kubernetes.io/hostname: n2
      kubernetes.io/os: linux
      node.kubernetes.io/exclude-from-external-load-balancers: "true"
      pool: batch
      reserved: batch
    name: n2
  spec:
    taints:
    - effect: PreferNoSchedule
      key: theirs
    - effect: NoSchedule
      key: dedicated
      value: batch
    - effect: NoSchedule
      key: node.kubernetes.io/unschedulable
      timeAdded: "2026-12-31T17:46:37Z"
    unschedulable: true
  status:
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: "0"
      taintctl/reserve-batch: '{"format":1,"owner":"platform","stateNamespace":"kube-system","runs":[{"id":"20261231-174635-ptne","started":"2026-12-31T17:46:35Z","wave":0,"changes":[{"field":"taint","key":"dedicated","effect":"PreferNoSchedule","after":"batch"},{"field":"label","key":"reserved","after":"batch"}]}]}'
    labels:
      beta.kubernetes.io/os: linux
      kubernetes.io/hostname: n3
      kubernetes.io/os: linux
      pool: batch
      reserved: batch
    name: n3
  spec:
    taints:
    - effect: PreferNoSchedule
      key: theirs
    - effect: PreferNoSchedule
      key: dedicated
      value: batch
  status:
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: "0"
    labels:
      beta.kubernetes.io/os: linux
      kubernetes.io/hostname: n4
      kubernetes.io/os: linux
    name: n4
  spec: {}
  status:
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
record:
  binaryData:
    record.json.zst: KLUv/WSBB9UfAMpAZAsp4E6oCoYMOMhy8JkDGfnKD7GKaVn5cLFCSBGsGrIR+TURdIIwxhhjbAKpAKcArgB8o5QmzzPg2ana0I1TdfjK1KHPHskbn8aQypapSM9O4wTh8JNKj7M7SMN05aVSvIenLdnKFKQqPgJP41SdfeEUb1Hecx5DE2dlnX3BKDCxwMZNcEp7rk2+dQDEAnUAQDBmUZyHmFKFYBSkwO2uAhC1b6xcNbyTFSGe8FKrpYwsJUhlCym+9sEe/uE5u4NKlFr18HzjtWdneqvGKImlcc0pzyVe8g5PrfpI7AGSxL3qSa3b/XBNlMYjy/DojhoYzoCfNFJUy0fYdVWWNE7RwIztgOqqgKc1yQtsn25QW8GVosMZ2ylC8Oyolj1jq1542rO2PPs0RQnCjidrciQl9IPDX8kQxFKsM5KRH2HA24ofMj7T1NWapKiA9tl1JUqyiXJ4lrEucFBpUq7OTjGHv1YzJd2z2+Twj9g3Og4/J37idHZN3X0lT2wfgbc8m541CMwMhEPAP/DjkQWeIdHh7LrupJSK5WEUDS/NiYnTpqJZWuI1rkHMhBTQ8g4fJ9E4cnGeJ0INmu9pDaQsLTLL0+bkmTzQcziZ+B7ncRIKE1ujSJzGSGZpzkuctjxngWaTHN7RKVksgTbFcZ5dEW7TsysCfz34hx0aqo4s4lKmHnqqGMEj8A8zcj37IvEcoyiNSzDwI95H4JlKE9v4nDWu0LM/enZHz4C3lx013rOr4WCXg8bowLVxanzpe0Z1hezs6uzwM/b0qO1gFw3lqhOTJnh0RxIe3RHTbtGwL2xP8uyTH7t+obZKhAHPvpAubelKR0+TIU097FB1ZCs7OZJW37PG9fe8JTKKJUne02J0irYkydJew8imUOayyPceuyazlNIFPvtj5jESevLh2KKTxOaws7TpJNPcc4xr5HJ4BAxu9wPvqHSWwFd87aM7OrsaPc+uxh89o/EKFQJtIDBCAExVmQFm6AQs8k45ScZ/idAQ4YBboKDwFFosvUUbWgmWKa23ycJKVAjgFxaiZxHuHCN/tHnUtrQR5sD10wIwF2wbrDG3kgVlbwTyKATUC8atbDQpgVG9eISjkX5joZsuLoZGbKLFBh7UHB3eEJASgAHZAjg2h9vI73Pm2YEmAsZyYOYwDHZnzowwxLBU1UIR+0bugeLV3dyMdEJDrzleiJyiC9dhmcy63P0ERaW825s2UR/KTUyEgg4TksEOFEQvwOSJSe+MeRgs6njIAQRoEXIPA6mCAOORj0nO/ue2h0rrdFRQzx3UigZdoDk3yxVSXBprM1QS/yDcfstgdoElXWQwbrzkRk8RRg+VxPPD1sskAwJAl/iHvTOK0Upp
  data:
    format: "1"
    state: running
    writer: 'system:serviceaccount:default:operator (root@vm, pid 28345, #gnqv)'
  metadata:
    labels:
      app.kubernetes.io/managed-by: taintctl
      taintctl/plan: reserve-batch
    name: taintctl-reserve-batch
    namespace: kube-system
