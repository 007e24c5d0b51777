# Make spot nodes opt-in: only workloads that can lose a node at two minutes'
# notice may run there. They opt in with:
#   tolerations: [{key: capacity, value: spot, effect: NoSchedule}]
#   nodeSelector: {capacity: spot}
apiVersion: taintctl/v1
kind: Plan
name: spot-pool
description: Spot nodes can vanish at any time.
owner: platform
taint: capacity=spot
nodes:
  selector: pool=spot
# A taint keeps others out; the label lets the intended workloads ask to come in.
labels:
  capacity: spot
intended: [ci/*, batch/*]
steps:
  - taint: {effect: PreferNoSchedule}
  - taint: {effect: NoSchedule, batch: 25%}
  - drain: {batch: 25%}
