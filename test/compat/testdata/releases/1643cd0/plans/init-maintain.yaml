# Rolling maintenance: drains a node, runs a command for it, puts it back, and goes on to the next.
apiVersion: taintctl/v1
kind: Plan
name: maintain-example
taint: "maintenance"
nodes:
  selector: pool=example

# The most targets that may be out at once, counting those already cordoned or NotReady.
limits:
  maxUnavailable: 1

# Work only at these times. "rollout --wait" waits for them.
# window: {days: [Sat, Sun], from: "22:00", to: "04:00", timeZone: Europe/Berlin}

gates:
  soak: 30s     # how long all must stay well after each batch is given back
  timeout: 5m   # how long it may take to become well

steps:
  - each:
      batch: 1
      steps:
        - drain: {evict: all, soak: 0s}
        - run:
            # Your program. It runs on this machine, in the plan's folder and without
            # a shell, with the node's name in TAINTCTL_NODE.
            command: [./maintain.sh]
            timeout: 30m
            # With true, the run then waits for the node to boot again and be Ready.
            reboot: false
            soak: 0s
        - untaint
