leases: null
nodes:
- metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: "0"
      taintctl/taint-gpus: '{"format":1,"stateNamespace":"kube-system","runs":[{"id":"20261231-174624-hwry","started":"2026-12-31T17:46:24Z","wave":1,"changes":[{"field":"taint","key":"dedicated","effect":"NoSchedule","after":"gpu"},{"field":"taint","key":"dedicated","effect":"NoExecute","after":"gpu"}]}]}'
    labels:
      beta.kubernetes.io/os: linux
      kubernetes.io/hostname: n1
      kubernetes.io/os: linux
    name: n1
  spec:
    taints:
    - effect: NoSchedule
      key: dedicated
      value: gpu
    - effect: NoExecute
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
      taintctl/taint-7773d315: '{"format":1,"stateNamespace":"kube-system","runs":[{"id":"20261231-174625-bqb2","started":"2026-12-31T17:46:25Z","wave":4,"changes":[{"field":"taint","key":"dedicated","effect":"NoSchedule","after":"gpu"},{"field":"taint","key":"dedicated","effect":"NoExecute","after":"gpu"}]}]}'
    labels:
      beta.kubernetes.io/os: linux
      kubernetes.io/hostname: n2
      kubernetes.io/os: linux
    name: n2
  spec:
    taints:
    - effect: NoSchedule
      key: dedicated
      value: gpu
    - effect: NoExecute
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
      taintctl/taint-64495d65: '{"format":1,"stateNamespace":"kube-system","runs":[{"id":"20261231-174626-5tty","started":"2026-12-31T17:46:26Z","wave":2,"changes":[{"field":"taint","key":"dedicated","effect":"NoSchedule","after":"gpu"}]}]}'
      taintctl/taint-e7f99d05: '{"format":1,"stateNamespace":"kube-system","runs":[{"id":"20261231-174626-v5id","started":"2026-12-31T17:46:26Z","wave":4,"changes":[{"field":"taint","key":"dedicated","effect":"NoExecute","after":"gpu"}]}]}'
    labels:
      beta.kubernetes.io/os: linux
      kubernetes.io/hostname: n3
      kubernetes.io/os: linux
    name: n3
  spec:
    taints:
    - effect: NoSchedule
      key: dedicated
      value: gpu
    - effect: NoExecute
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
    record.json.zst: KLUv/WRyAw0RADLlaSUArVgA+NTgK7QNr1LUT9RY5QfwukvI+I8G2Vl5bq0YTkn//z+E10Q2CkLXFs+uGCtpmdOjzujO/mijLOT3FuTasz9gywnbTWY8a/aPLXM6g/ZsaRNn13UJQw70RCLJcTzGOZ6DeZIDYhhQ8zASCaMRaZL3/eLBih3knLi9hp7y8hpT6HFEEbSQCLjS+taeJYxcW+SseUJbn10R0cMe0DTO9xTXLXLmnGP1mOIc5gJlCVOG79uxRMK3LHZdFccUx5S6BdlXiiuuRWKc9HumVYQtQc6zy9rXhhOMZ9drs/ieXaMKEwmfZOrsU/R9V5Mn2GevzfeVNmu3ydkV8YU8ZF+tfeU35VnEK2pi8Libg4/fIXv2SHqRA4Ikhqcmzy5bZPj+SVg5u2MpiO1awtbfywkrZQhItVt72SJ19ofzOBiNKGoaBO1R1dkf0rMStAznwVkwj8M8bjpAJSgNoGAP1DQexYOUgk2Wg56TCijo7EaZmtuxahJ+27KazjV20EK57sRdL/X7S+Tsjx+zc1X9nrt1PfulO2KkR4IYDuMsHkd6mud7WdFbASoAV+QEsu8XrFGCcAcL4OmLqFsERhMbo1+BLEuBcdNseiYBIrnYeo0OpeSe/B1uc5HocyfMCEnKAI6OliKuQyI6cExIuNuiVwyhxUgcjABUYgIoKqizuBiadjgjiDbkRihLmDyn5tXNNMccjCJioqsJLJMeDsEMkHyOEA==
  data:
    format: "1"
    state: succeeded
    writer: 'system:serviceaccount:default:operator (root@vm, pid 28042, #thqr)'
  metadata:
    labels:
      app.kubernetes.io/managed-by: taintctl
      taintctl/plan: taint-64495d65
    name: taintctl-taint-64495d65
    namespace: kube-system
- binaryData:
    record.json.zst: KLUv/WQwBE0TAALpcyYAj1gAAHLoLjcJanMdn2QgoH3mMBNxBSZjw0ATg3Ue81j6//9hBRdlMkXCtSzPLimr6W4lFzvEUvnm3a3I5c4OiXfSeB+FyrPGHfaFWs4g976wxdl1nR08ge/BSXoaM0lQYtrTOBhokibGaaTJaYnv7sBYdcSklmYIcenEgNz17JDIoEWOJnpABF3he8u9Z5RteTq7Tal8zy5JsxNtqHThRrZoSq3sWVvJE/dJYaXv7HdybUnvjPHSrW/1+kJhRq4QctgDmqbdneJdns7aW1awKV4Edag96fpw9/t6MulbFruuymuK15W6FXG3VFceT1LSeveulYy8MOnZZbnbGy1Rnl23zXP3flwZKDPC2dTZLdDdb0XbEu/ZbXP3ClN7mXJ2Se7MR9yt5W4b0nkmeUVRDmBffhE2fMSdHWoPfKIoYtrC8+yT5cPd4YyVs7dLgbzvzsj37pNGW3siUnzLfbKkzg6RHtETNceAgCFVnR0COe7hcFGTaA/jNAb2rQNTzMgAaLCH00hOA0aqwSwXhEtpFWhUerk2Rd2VFU8aujsr+h73i5fa1ln6Wgx7d4zp7LBh93uVvXtfvvbszlQxMZDzcESNaY/THk7j3H1W9VY1ABXlBPv/gsFinTTVNqUNEDIgRrIABHEBRzKTloZsBcyIQUbWuMC4aTY9k2CkuDiOGB2AinsoieFsCBJ97oQ5ooXI4AIxhDjRrbCCBAlSNMzKLLJuMJuD8CI+MfUM6MaN2ttGDwOdrlhCi5E4GAGoxARQVFBncTE07XBGEG3IjU6WMHlOzaubaY4pGEXERFcTWCY9HIIZPc8Efw==
  data:
    format: "1"
    state: succeeded
    writer: 'system:serviceaccount:default:operator (root@vm, pid 28026, #zzib)'
  metadata:
    labels:
      app.kubernetes.io/managed-by: taintctl
      taintctl/plan: taint-7773d315
    name: taintctl-taint-7773d315
    namespace: kube-system
- binaryData:
    record.json.zst: KLUv/WQwBF0TADJpdCUAj1gACJw2txmx0CriS9Rf6+MQVWQqYo5raeV6rvOYx9L//w8rl2S6ScK1Tp5dUlaTbyku9oel8jnzfAty8dkf8U4a75NQecbwYVfodAbxu+Iqzq7rUj/taSJQ1BxweQ7oWGDkeJbGwzSLJDUMIk6C5zswVh0x6dQOQlw6L6DrevZH44ic52kaQaMp7t7i94yyrYuc3ZZUd88uimYjtKHShRtdRUtqZc/aSifxJ4WVvrPf6WpLemeMlW59q9cWCjO6CqGGPYBh2vmTd13krL1lBXvyIqhDbanrw/n3tST1LYtdF+X15HWlbkH4lmrKcxEpaT2/ayWjW5j07LL49sYpyrPrlnHO7+cqg2RGOJs6+wSdfyvaU7xnt8z5FEftdZKzi+LOPIRvLb5tSOcZxStKcgD7uhdhw0P47BADHQ6p0UtPbp59OvlwPpyRcvZWKZD33RndPX/SaGtPRMrd4k8nqbM/oOZEBk4UOQQNB6nq7I+o4ejhRpNoztK0BfatAxSLSQUAgzUPY9AwYKQYbKogXEqrAKPS62pTlK+snNSQ76zoe65frNS2PPW1F/b8i8jZYcPu9yp7fl937dlhhCpL1ERPoy3NaVrUMM35s6q3AjUAFeUE+/+CwWKdNNU2pQ0QMiBGssADcYEj2XTLxbViY8QgI2tcYNw0G55JIFJcDEeMDj/FPZPEcDUEiT53whzBQmRQgRhinJCWWPGCBNEaZmUWWTeYzUF4EZ+YegZ040btbaOHgU5XLKHFSByMAFRiAigqqLO4GJp2OCOINuRGKEuYPKfm1c00xySMImKioAnMkR5iwQy+tikE
  data:
    format: "1"
    state: succeeded
    writer: 'system:serviceaccount:default:operator (root@vm, pid 28042, #whxk)'
  metadata:
    labels:
      app.kubernetes.io/managed-by: taintctl
      taintctl/plan: taint-e7f99d05
    name: taintctl-taint-e7f99d05
    namespace: kube-system
- binaryData:
    record.json.zst: KLUv/WR/AyUSAELnbiUAr1YAGKxobjebU9rskx7wwschqshUxD5Boe1xYLpjZv3///9CVRSZIqFShl8VhFPcU0q1LqESNha/pybVfl3yony1RRJ+OXvXGHn5evaNYYuvqrprNIvjcQwciANpnsdFGgjkaDQNuUrjRFyk0pD7nrk3dUSUl2YHUWXMOO75dQmD2IM50OMg6Aqup/YdH2zKla/a0eT6VVEYrciGKRfqY4uO5kS/mkK27KN0U7av18izoazxPUyzrlPrC4X4eLpTq6ooWuXK1wMch/0NJ9cULUI6fF9bWyx9iprsqdQVjSsQyvl9zwk+Xojyq6L2tL7Lg1/VqQN9340nQxSfiy19/eL4vk6yL8/5voIlrRx9VZSz+MmeUnvaTsYvyicpOnBduT3X7pP9Op2kqOkLx69Hhg/fu/gqvs4wBbC2Gh/X76N8dPbEk/jUPjKUvi4xcCJQBHIYQAjYSdPXJY1nH42FMAkGNQ9rXNc5gIkyEABjQZgTeRjuSYx1wSBUKacAY8rKsyW5FU5sabc1TrI17vYws+leutIM/T5T+bpr193aRL/vypV+PTMtKJrG82hAWMOghz0e5/k+TvNUMABk5AT7/4LBYp001TaljbcC0HYhAEFc0F2YbrnoS2yMZwWyFQXGTbPpmYQ4cu/wSh0cSTvmix3iItHnTpgRf5TBLjpEDNEtWEIC2RbtMZlHpizFIj4x9Wa8AX57f3aYJzp6zAZk9if60jpGRpDsmSW0mCfWtGoZJt7BKOIkuoTAcurhEM6PSGj+
  data:
    format: "1"
    state: succeeded
    writer: 'system:serviceaccount:default:operator (root@vm, pid 28017, #3ygv)'
  metadata:
    labels:
      app.kubernetes.io/managed-by: taintctl
      taintctl/plan: taint-gpus
    name: taintctl-taint-gpus
    namespace: kube-system
