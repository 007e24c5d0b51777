apiVersion: taintctl/v1
kind: Plan
name: reserve-batch
taint: dedicated=batch
nodes: {selector: pool=batch}
gates: {soak: 0s}
steps:
  - precheck
  - taint: {effect: PreferNoSchedule, nodes: 1}
  - taint: {effect: NoSchedule, nodes: 1}
  - taint: {effect: NoSchedule, batch: 25%}
  - drain: {effect: NoExecute}
