apiVersion: taintctl/v1
kind: Plan
name: reserve-batch
taint: dedicated=batch
nodes: {selector: pool=batch}
gates: {soak: 0s}
steps: [{each: {steps: [{drain: {evict: all}}, {run: {command: [./reboot], reboot: true}}, untaint]}}, {taint: {effect: NoSchedule}}]
