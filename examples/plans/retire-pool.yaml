# Empty an old pool so that its nodes can be deleted. Create the new pool first.
apiVersion: taintctl/v1
kind: Plan
name: retire-general-v1
description: Replaced by general-v2. Delete these nodes once they are empty.
owner: platform
taint: retired
nodes:
  selector: pool=general-v1
allow:
  # These caches are rebuilt at start-up.
  - {finding: local-data, workloads: [shop/image-cache]}
steps:
  # From here on, nothing that is evicted can land on another old node.
  - taint: {effect: NoSchedule}
  - drain: {evict: all, nodes: 1, waitForJobs: 10m}
  - pause: {for: 10m}   # a look at the first workloads on the new pool
  - drain: {evict: all, batch: 25%, waitForJobs: 10m, timeout: 30m}
