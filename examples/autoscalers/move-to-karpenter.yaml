# Move the workloads of a node group onto nodes that Karpenter makes. Create the NodePool
# "general" first, and delete the group afterwards.
apiVersion: taintctl/v1
kind: Plan
name: move-to-karpenter
description: Replaced by the NodePool general. Delete this group once it is empty.
owner: platform
taint: retired
nodes:
  selector: eks.amazonaws.com/nodegroup=general
steps:
  - drain: {evict: all, nodes: 1, scaleUp: true, to: karpenter.sh/nodepool=general}
  - pause: {for: 10m}   # a look at the first workloads on the new nodes
  - drain: {evict: all, batch: 25%, scaleUp: true, to: karpenter.sh/nodepool=general}
