# Keep everything but GPU work off the GPU nodes.
apiVersion: taintctl/v1
kind: Plan
name: dedicate-gpu
description: GPU nodes are for training and inference only.
owner: ml-platform
taint: nvidia.com/gpu=present
nodes:
  selector: pool=gpu
# The pre-check stops if one of these lacks the toleration, and warns of
# any other workload that has it.
intended: [ml/*]
gates:
  soak: 1m
steps:
  - taint: {effect: NoSchedule, nodes: 1}
  - taint: {effect: NoSchedule, batch: 50%}
  # No NoExecute: the usual GPU toleration covers NoSchedule only, so it would
  # move the training jobs too.
  - drain: {effect: NoSchedule}
