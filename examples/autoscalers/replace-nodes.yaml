# Replace every node of a NodePool, so that each runs the image that its node class now names.
# Give the NodePool a disruption budget of 0 for drift first, or Karpenter replaces them itself.
apiVersion: taintctl/v1
kind: Plan
name: replace-nodes
description: New node image.
owner: platform
taint: replaced
nodes:
  selector: karpenter.sh/nodepool=general
steps:
  - each:
      steps:
        - drain: {evict: all, scaleUp: true}
        # Karpenter ends the machine when its Node is deleted.
        - run: {command: [sh, -c, 'kubectl delete node "$TAINTCTL_NODE" --ignore-not-found'], recreate: true}
