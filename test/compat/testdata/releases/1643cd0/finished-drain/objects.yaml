leases: null
nodes:
- metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: "0"
      taintctl/drain-3f57d46c: '{"format":1,"description":"failed disk","stateNamespace":"kube-system","runs":[{"id":"20261231-174624-gshp","started":"2026-12-31T17:46:24Z","wave":0,"changes":[{"field":"cordon","after":"true"}]}]}'
    labels:
      beta.kubernetes.io/os: linux
      kubernetes.io/hostname: n1
      kubernetes.io/os: linux
    name: n1
  spec:
    taints:
    - effect: NoSchedule
      key: node.kubernetes.io/unschedulable
      timeAdded: "2026-12-31T17:46:24Z"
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
      taintctl/new-rack: '{"format":1,"stateNamespace":"kube-system","runs":[{"id":"20261231-174625-6lo6","started":"2026-12-31T17:46:25Z","wave":0,"changes":[{"field":"cordon","after":"true"}]}]}'
    labels:
      beta.kubernetes.io/os: linux
      kubernetes.io/hostname: n2
      kubernetes.io/os: linux
    name: n2
  spec:
    taints:
    - effect: NoSchedule
      key: node.kubernetes.io/unschedulable
      timeAdded: "2026-12-31T17:46:25Z"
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
    record.json.zst: KLUv/WQzA5URAHInbiUQjVgAYEAwdhix8AbCb1KHfgOv0rxMzjeiRVb+2y5EjxEAAAAgVSSyJKFShl8VhFTcU0e13qASNha/r0w4qv1649UoX20RCb+YvWuKlL7YvilM8VVV7+iBGjpo+BG1xUUOLxzxszTncZbHE7XDOIi+Z+5RDRGl1OweqowVjnt+vWHAIMaIGohB0BOur+w7PtiUH1+1I5PrV+WoKkmr/Ph6AMOw04dkmFKhPqb4agoZsu/IpOhXU7Puo3RTtq9DyI/SrCHlWtIgZMP3tTUE0q/sKxN7OnWFLPm+JwUfK0T5VVX2tD7pwa/qlHG+78ZzIRKfiz19XTL4vlKypVe/TpnvJyxp5chX5TiLn9jTyp62k/HrE/rcwjV8DKnTm422+3pjPA4ygDhLfDzd9y1x/Hpk6PC9i2/ydUYpgLXV+Lh+H+WjsyXexK/sI8Pp6w32NAz0ME5EwG6ivt54mmU8C7EI5iwNW1zXOdBQSwAWK2KYg2bh3rRYEgWhSjkFFlNWnj3JrZBiSLutkZKtcbdHmU1X6kor6PcVj6+7dt2tUfT7rlzp1ycJjSxPw3ggtjCnYYyGab6P1HwlKgAY5AT7/4LBYp001TaljZEC0GMhcEtcEFlMO+7FhKtA3ChQSCYwbppNzyQoIRfXrdFBiNxDucPZLBJ97oQZ0UIZXKAhymm3yAgJElvobPYqs3/9ObRnqCA9F0crwnEay8Yak3VNnqkAvOIr8BATXU1gmfRwCGZhwY5t
  data:
    format: "1"
    state: succeeded
    writer: 'system:serviceaccount:default:operator (root@vm, pid 28009, #he7e)'
  metadata:
    labels:
      app.kubernetes.io/managed-by: taintctl
      taintctl/plan: drain-3f57d46c
    name: taintctl-drain-3f57d46c
    namespace: kube-system
- binaryData:
    record.json.zst: KLUv/WQRA/0QAMIlaiUQrVYAYAC6k5FhZKr7Sy6BQR0XJS+XwKGpw9INNfyKEwAAABwOEyVy5aBShlcThFLcU8mkHqESNha/z0RIpr165NUoX20UCa/W3jVGRlfOvjEscTVNdw872mLHzFg0vSaTBoIYo3HQsxqIw0HPAoJ8z9yT2iHKqNk1VBknHPe8euRZjMaCLBaDoC1cn9l3fLApT65qUybXq0kyTZVWeXL1gLWc04lUmBKhPpa4agoZ2jdlSvSqpVn3Ubop29Uh5Idpp6HkutIc5ML3tTUE9ePpnonY00tXyJXve0rwMUKUV1NmT+uLHryaTtfi+248EyjxudiXq0eN76skO3r16nR9b2FJK1OuJslZfMSeZva0nYxXtzSejUTH7zviePXIkOF7F5/l6g6mANZW4+P6fZSPzoZ4F35mHxlerh6BPNiDscejQcDuIl090mD7MNbhPDiLhjmN6zoHIkvFACjUWqwHU7h3UagIY1ClnAKKKSvPvsitUGKo3dYoyda428PMpht1pRP0+4nJ1V277tYk+n1XrvTqj4RP02APw+E0zoI5D1vs+yjNZwIpAPZlgn17wWCxTppqm9JGQAGorRBwIC54K6Yd92LCVSDmEyicEhg3zaZnEgyQi+vW6ABC7qHc4WwWiT53woxooQwu0BDDtFtChASJLXQ2e5XZv/4c2jNUkJ6LoxXhuDC0ow3BahFPrJnPNia6msAy6eEQzPkIWew=
  data:
    format: "1"
    state: succeeded
    writer: 'system:serviceaccount:default:operator (root@vm, pid 28030, #vtkm)'
  metadata:
    labels:
      app.kubernetes.io/managed-by: taintctl
      taintctl/plan: new-rack
    name: taintctl-new-rack
    namespace: kube-system
