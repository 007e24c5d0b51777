# Reserves nodes for the workloads that tolerate the taint, and moves all others off them.
apiVersion: taintctl/v1
kind: Plan
name: dedicate-example
taint: dedicated=example
nodes:
  selector: pool=example

# The workloads that are meant to run here, as namespace/name globs.
# The check then makes sure that they tolerate the taint.
# intended: [my-namespace/*]

# Kept on the nodes, so that whoever finds the taint can tell why it is there.
# description: Reserved for ...
# owner: my-team

gates:
  soak: 30s     # how long all must stay well after each wave
  timeout: 5m   # how long it may take to become well

steps:
  - precheck
  - taint: {effect: PreferNoSchedule, nodes: 1}   # the canary
  - taint: {effect: NoSchedule, nodes: 1}
  - taint: {effect: NoSchedule, batch: 25%}
  # Evicts the pods that do not tolerate the taint, a node at a time, within their budgets.
  # Without this step they stay until they next restart.
  - drain: {effect: NoSchedule}
