apiVersion: taintctl/v1
kind: Plan
name: patch-batch
context: sandbox
taint: maintenance
nodes:
  selector: pool=batch
gates: {soak: 2s}
steps:
  - each:
      batch: 2
      steps:
        - drain: {evict: all, soak: 0s}
        - run: {command: [./patch.sh], reboot: true, timeout: 2m, soak: 0s}
        - untaint
