leases: null
nodes:
- metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: "0"
      taintctl/gpus: '{"format":1,"stateNamespace":"kube-system","runs":[{"id":"20261231-174627-jugw","started":"2026-12-31T17:46:27Z","wave":0,"changes":[{"field":"taint","key":"dedicated","effect":"NoSchedule","after":"gpu"},{"field":"label","key":"pool","after":"gpu"},{"field":"cordon","after":"true"}]}]}'
    labels:
      beta.kubernetes.io/os: linux
      kubernetes.io/hostname: n1
      kubernetes.io/os: linux
      pool: gpu
    name: n1
  spec:
    taints:
    - effect: NoSchedule
      key: dedicated
      value: gpu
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
      taintctl/gpus: '{"format":1,"stateNamespace":"kube-system","runs":[{"id":"20261231-174627-jugw","started":"2026-12-31T17:46:27Z","wave":1,"changes":[{"field":"label","key":"pool","after":"gpu"},{"field":"taint","key":"dedicated","effect":"NoSchedule","after":"gpu"},{"field":"cordon","after":"true"}]}]}'
    labels:
      beta.kubernetes.io/os: linux
      kubernetes.io/hostname: n2
      kubernetes.io/os: linux
      pool: gpu
    name: n2
  spec:
    taints:
    - effect: NoSchedule
      key: dedicated
      value: gpu
    - effect: NoSchedule
      key: node.kubernetes.io/unschedulable
      timeAdded: "2026-12-31T17:46:27Z"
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
    labels:
      beta.kubernetes.io/os: linux
      kubernetes.io/hostname: n3
      kubernetes.io/os: linux
    name: n3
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
records:
- binaryData:
    record.json.zst: KLUv/WTcA1UTALLqdyYQjVgAYEAwdhjR4AXClygDvgGvUrzMu3yAVmrjve1C9BgBAAAAAhc1nQTCtVJak28jjV3sD0vla+b5FcjFZ3/EO2m8j6LyjOHDptDJWcNviqM4u65DDsZFrxvJRdHiaDy3PNDkLA4ITctrbWrHg2fXkONFDagxTdEideRYGJDkLMwD2/JI3a85jfPbhNHqh0kn7aDDpbMCuq5nfzAajEbTMK0haIm7r/B7RtnWSWe3qeru2RW5Ltb4Eu866ewBDNNuJbpQacKNjuKsrXQTv6lq2bO26uVPCit9Z7/T1Zb0zhgp3VpasCXeA2U4/76epo6uwlcgfFu15DlJSlrP72rJ6BImPbsqfHvjJMqz65ZhnN/PVQVqRji7OvvkOf9atCeROV/iqL2OOrsuKa1kS06eXZE38+xtHsK3Fb5tSOdZ5FZFGcC+7kXY8BA+u7Uq6vyeuHn26WTD+XBGydkbpUDed2d09/xJo60dESv3Cn86WZ398TzO4zQcDoPAwco6+yNqGHI4ahCNsTRtgX3rQJ2AIoAFaw/TaBYwVgs2oRxcSqvAotLraleUr7Tc1JDvtOh7rl+k1LY86Wsr7PkV0tlhw+73LHt+X3ft2Skoa2KJGsiJ2tIYTYMapjl/WvWVMADB5ARe9Bm+IuxsDScwGRlbJ021TWljrQB0XQgEERdkF6ZbLgITG+NYgWxEgXHTbNImQRu5GHWNBorknmjv6M69LmiR6HMnzAgcyqAFHSKA6BYgIULNSrptESbWWUKaB5HK1HHddFzQ21FiZ1tEg+BZh5nCEEJdi6rmTFOYSXQJgeXUwyGcAYXthCg=
  data:
    format: "1"
    state: succeeded
    writer: 'system:serviceaccount:default:operator (root@vm, pid 28051, #76jr)'
  metadata:
    labels:
      app.kubernetes.io/managed-by: taintctl
      taintctl/plan: gpus
    name: taintctl-gpus
    namespace: kube-system
