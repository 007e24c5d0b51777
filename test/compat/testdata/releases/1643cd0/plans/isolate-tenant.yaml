# Give one tenant nodes of its own. A pod must tolerate both taints, so neither
# the tenant's ordinary workloads nor another tenant's regulated ones get in.
apiVersion: taintctl/v1
kind: Plan
name: isolate-payments
description: Cardholder data. Only the payments namespace may run here.
owner: security
reviewBy: 2028-01-31
taint:
  - tenant=payments
  - compliance=pci
nodes:
  selector: pool=payments
labels:
  tenant: payments
intended: [payments/*]
steps:
  - taint: {effect: NoSchedule, nodes: 1}
  - taint: {effect: NoSchedule}
  # NoExecute also removes a pod that is later bound here by nodeName, past the scheduler.
  - drain: {effect: NoExecute}
