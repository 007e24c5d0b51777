# Open a reserved pool to everyone again, in stages, whoever set its taint.
apiVersion: taintctl/v1
kind: Plan
name: release-batch
taint: dedicated=batch
nodes:
  selector: pool=batch
steps:
  - untaint: {adopt: true, nodes: 1}
  - pause: {for: 5m}   # do the pods that land on the canary work there?
  - untaint: {adopt: true, batch: 25%}
