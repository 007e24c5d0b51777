# Empties nodes for good, so that they can be deleted.
apiVersion: taintctl/v1
kind: Plan
name: retire-example
taint: "retiring"
nodes:
  selector: pool=example

# Kept on the nodes, so that whoever finds the taint can tell why it is there.
# description: Replaced by ...
# owner: my-team

gates:
  soak: 30s     # how long all must stay well after each wave
  timeout: 5m   # how long it may take to become well

steps:
  - precheck
  # No new pods on any of the nodes, so that each pod moves only once.
  - taint: {effect: NoSchedule}
  # Cordons a node and evicts every pod but those of DaemonSets, within their budgets.
  - drain: {evict: all, nodes: 1}   # the canary
  - drain: {evict: all, batch: 25%}
