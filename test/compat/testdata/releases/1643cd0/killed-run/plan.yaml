apiVersion: taintctl/v1
kind: Plan
name: reserve-batch
taint: dedicated=batch
nodes: {selector: pool=batch}
owner: platform
labels: {reserved: batch}
gates: {soak: 0s}
steps:
  - each:
      steps:
        - drain: {evict: all, excludeFromLoadBalancers: 0s}
        - run: {command: [./hook.sh]}
        - untaint
  - taint: {effect: NoSchedule}
