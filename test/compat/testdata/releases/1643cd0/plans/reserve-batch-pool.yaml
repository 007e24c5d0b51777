# The standard plan: reserve a pool for batch jobs, one careful stage at a time.
# A pod stays on the pool only with this toleration:
#   - {key: dedicated, value: batch}
apiVersion: taintctl/v1
kind: Plan
name: reserve-batch
taint: dedicated=batch
nodes:
  selector: pool=batch
intended: [batch/*]   # the workloads that it is for
steps:
  - precheck
  - taint: {effect: PreferNoSchedule, nodes: 1}   # the canary
  - taint: {effect: NoSchedule, nodes: 1}
  - taint: {effect: NoSchedule, batch: 25%}
  - drain: {effect: NoExecute}                    # leave it out to let running pods stay
