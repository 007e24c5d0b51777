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
    holderIdentity: 'system:serviceaccount:default:operator (root@vm, pid 15293, #lctj)'
    leaseDurationSeconds: 15
    renewTime: "2026-12-25T19:26:04.918864Z"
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
      taintctl/reserve-batch: '{"format":1,"owner":"platform","stateNamespace":"kube-system","runs":[{"id":"20261225-192604-q4hu","started":"2026-12-25T19:26:04Z","wave":3,"changes":[{"field":"label","key":"reserved","after":"batch"},{"field":"taint","key":"dedicated","effect":"NoSchedule","after":"batch"},{"field":"cordon","after":"true"},{"field":"label","key":"node.kubernetes.io/exclude-from-external-load-balancers","after":"true"},{"field":"annotation","key":"cluster-autoscaler.kubernetes.io/scale-down-disabled","after":"true"}]}]}'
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
      timeAdded: "2026-12-25T19:26:05Z"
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
      taintctl/reserve-batch: '{"format":1,"owner":"platform","stateNamespace":"kube-system","runs":[{"id":"20261225-192604-q4hu","started":"2026-12-25T19:26:04Z","wave":0,"changes":[{"field":"taint","key":"dedicated","effect":"PreferNoSchedule","after":"batch"},{"field":"label","key":"reserved","after":"batch"}]}]}'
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
    record.json.zst: KLUv/WS+BA0YAEIzkCcAkTgAiGeQJJA+WQAR7UU6CnS9o8K9iAsXjDAjq4rAAjz8//9/WAEZX+RiFCrdCFnTFsUbV2PoRSFjHtb1rZJdgnCyE2mCDNcxmB7lGPBCHAgnynkTOLFIIhy1DDK/V3Hw23eSRJKdPJ4iyYESpJwIUhBHkngdGFkgyUaiuy841G7KHZLV2+N+caWZbsxbVmn4llUeyVMqx8CgPKCHewdnvoG4s2Y33rJsQyHb4oVv2URt+ZZt3LPIneKNgqsx9FElWx0dL174xr0DLk9omkweSZoIOLP1G3eWVWS61Fvlknx7JN8OyVPcaeXL3PqWVSDXHvA80K+GEqvdFM9HqhxDCTLdmAKCU9yhXMvq903LsslPbtwEuA1h9WRgiMXHwZTqh9kMtdqNN6ZxLe58mRh9Y2xWd9lw9nt7jFtpGOKIQcY8io64e31ssXC1E2Le8jcUd3px5i0VY08sVssg+y2rlVXRR7o7v50NF1lBydfbrcjdK9ZsVfXt9Ll7Zrvu5e4wMrXxLYvdXR9Hpt+4U4Yt3yoHkOu+CjI8xb3dmm2pG6+7T5Yb/XbMq0s5rJlM2Vr5drlR4u5QVpm3Q5qCWF+V1da7y67oZIvq2m/c5cbr7ReSBEFPZJJMCCILL+ztF5DHSSI3QRWRyIkgB3KdAxn1RYBHk6YoAj1gdT2apUGo3VPgMbvu5KtdjdhaGLoqsX5v+VWaydRZXGkHvXsH9faLrKTE5t25bqVvxzAQDQfySKIJciJRBEmiJ7q7xOY3AUkgIILCoKsbowWQn4ku4o5G2qT5DtRDOSBjAx1KAHlJC3BsNrfR37OiZ2eICEjCwIzDFnMnK4/IOyxdtUNhD7A9Nl8Npc1AoGnihqoO4cn1zaS9lOvgpiHqk7nJRCjtMAEZ7KAgogBTJyaVM2bBYKnj4QcQ0CJ0DwNfhQDjAR+TyP7vtoeldRoqyHMHt6LhF2jGzbpC2ktjaoZ6xBOEm7cMyy5U0l0GU+OFbvQWYWyoJM8P21wmEQiAXeIfFs4Gohoo
  data:
    format: "1"
    state: running
    writer: 'system:serviceaccount:default:operator (root@vm, pid 15293, #lctj)'
  metadata:
    labels:
      app.kubernetes.io/managed-by: taintctl
      taintctl/plan: reserve-batch
    name: taintctl-reserve-batch
    namespace: kube-system
