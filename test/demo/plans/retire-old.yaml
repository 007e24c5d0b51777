apiVersion: taintctl/v1
kind: Plan
name: retire-old
context: sandbox
taint: retired
nodes:
  selector: pool=old
gates: {soak: 2s, timeout: 12s}
steps:
  - drain: {timeout: 12s}
