apiVersion: taintctl/v1
kind: Plan
name: every-field
description: Uses every field of the format.
owner: platform
reviewBy: 2027-03-01
context: prod
taint: [dedicated=batch, example.com/slow]
purpose: maintenance
requestedEffect: NoExecute
nodes:
  selector: pool=batch
  names: [n2, n1]
  canary: n2
labels:
  dedicated: batch
intended: [batch/*]
exceptions: [monitoring/*]
protects: The nightly jobs.
gates:
  soak: 1m
  timeout: 10m
  pendingGrace: 45s
  commands:
    - name: smoke
      command: [./smoke.sh, --quick]
  prometheus:
    - name: errors
      url: https://prometheus.example.com/main
      query: up{job="shop"} == 0
      bearerTokenEnv: PROMETHEUS_TOKEN
    - name: latency
      url: https://mimir.example.com/prometheus?dedup=1
      query: shop:latency:p99 > 1
      basicAuth: {username: ci, passwordEnv: MIMIR_PASSWORD}
      headers: [{name: X-Scope-OrgID, valueEnv: MIMIR_TENANT}]
      caFile: ca.pem
limits:
  maxUnavailable: 25%
  maxSkipped: 2
window:
  days: [Sat, Sun]
  from: "22:00"
  to: "04:00"
  timeZone: Europe/Berlin
allow:
  - finding: stranded
    workloads: [shop/*]
    kind: StatefulSet
    acceptPending: true
  - {finding: local-data, volumes: [cache]}
onFailure: halt
notify:
  - {urlEnv: SLACK_WEBHOOK, events: [waiting, finished]}
steps:
  - precheck
  - taint: {effect: PreferNoSchedule, nodes: 1, batch: 2, soak: 5s}
  - pause: {for: 10m}
  - pause: {timeout: 2h}
  - each:
      nodes: 50%
      batch: 2
      batchBy: topology.kubernetes.io/zone
      when: {image: busybox, command: [test, -e, /host/run/reboot-required]}
      soak: 0s
      steps:
        - drain:
            effect: NoExecute
            timeout: 20m
            evict: all
            podSelector: app=web
            cordon: false
            surge: false
            endpointDelay: 5s
            outOfService: true
            steer: true
            to: pool=new
            scaleUp: true
            placeholderImage: pause:3.10
            placeholderNamespace: spare
            waitForJobs: 3m
            gracePeriod: 0s
            excludeFromLoadBalancers: 30s
        - run: {command: [./patch.sh], image: tools, timeout: 1h, reboot: true, soak: 2m}
        - untaint: {adopt: true, remove: [old, "older:NoSchedule"], plans: [repair], keepLasting: [repair], otherCordon: lift}
