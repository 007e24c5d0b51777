# Keep some nodes free for a bad day. With PreferNoSchedule the scheduler avoids
# them while it has another choice, so no pod moves and none is left Pending.
apiVersion: taintctl/v1
kind: Plan
name: emergency-reserve
description: Headroom for a zone failure. Pods land here when the rest is full.
owner: sre
reviewBy: 2028-01-31
taint: reserve=emergency
nodes:
  selector: pool=reserve
steps:
  - taint: {effect: PreferNoSchedule}
