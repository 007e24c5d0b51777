# Patch and reboot every worker, two at a time, on weekend nights.
# Start it with: taintctl rollout patch-os.yaml --wait
apiVersion: taintctl/v1
kind: Plan
name: patch-os
description: Out for OS patches. Returns by itself.
owner: platform
taint: maintenance=os-patch
nodes:
  selector: "!node-role.kubernetes.io/control-plane"
window: {days: [Sat, Sun], from: "22:00", to: "04:00", timeZone: Europe/Berlin}
limits:
  maxUnavailable: 25%   # counts the nodes that are down for other reasons too
steps:
  - each:
      batch: 2
      steps:
        - drain: {evict: all, excludeFromLoadBalancers: 30s}
        - run: {command: [./patch.sh], reboot: true, timeout: 20m}
        - untaint
