apiVersion: taintctl/v1
kind: Plan
name: reserve-batch
description: Keep the batch pool for the ETL workers
owner: data-platform
context: sandbox
taint: dedicated=batch
nodes:
  selector: pool=batch
intended: [etl/*]
gates: {soak: 2s}
steps:
  - precheck
  - taint: {effect: PreferNoSchedule, nodes: 1}
  - taint: {effect: NoSchedule, nodes: 1}
  - taint: {effect: NoSchedule, batch: 25%}
  - drain: {effect: NoExecute}
