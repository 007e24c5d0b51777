# Run with: promtool test rules taintctl.rules.test.yaml
rule_files:
  - taintctl.rules.yaml
tests:
  - name: campers are added up within a pool, and invited workloads are not counted
    interval: 1m
    input_series:
      - {series: 'taintctl_pool_allocatable{taints="dedicated=gpu:NoSchedule", resource="cpu"}', values: 16x70}
      - {series: 'taintctl_pool_requested{taints="dedicated=gpu:NoSchedule", resource="cpu", kind="Deployment", workload="shop/cache", camper="true"}', values: 2x70}
      - {series: 'taintctl_pool_requested{taints="dedicated=gpu:NoSchedule", resource="cpu", kind="Deployment", workload="shop/search", camper="true"}', values: 2x70}
      - {series: 'taintctl_pool_allocatable{taints="dedicated=batch:NoSchedule", resource="cpu"}', values: 16x70}
      - {series: 'taintctl_pool_requested{taints="dedicated=batch:NoSchedule", resource="cpu", kind="Job", workload="data/etl", camper="false"}', values: 16x70}
    alert_rule_test:
      - eval_time: 65m
        alertname: TaintctlPoolHeldByCampers
        exp_alerts:
          - exp_labels: {severity: warning, taints: "dedicated=gpu:NoSchedule", resource: cpu}
            exp_annotations:
              summary: Campers hold 25% of the cpu on dedicated=gpu:NoSchedule
              description: Workloads that the pool is not kept for leave less room for those that it is.

  - name: a review is overdue once its day has passed
    interval: 1m
    input_series:
      - {series: 'taintctl_taint_review_timestamp_seconds{taint="dedicated=gpu:NoSchedule", plan="gpu", owner="ml-platform"}', values: 0x1500}
    alert_rule_test:
      - eval_time: 23h
        alertname: TaintctlReviewOverdue
        exp_alerts: []
      - eval_time: 24h30m
        alertname: TaintctlReviewOverdue
        exp_alerts:
          - exp_labels: {severity: info, taint: "dedicated=gpu:NoSchedule", plan: gpu, owner: ml-platform}
            exp_annotations:
              summary: The taint dedicated=gpu:NoSchedule of the plan gpu is past its review date
              description: Ask ml-platform whether it is still needed.
