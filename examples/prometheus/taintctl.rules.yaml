# Alerts on the metrics of "taintctl audit -o prometheus". See docs/audit.md.
groups:
  - name: taintctl-audit
    rules:
      - alert: TaintctlWorkloadShutOut
        expr: taintctl_audit_finding{code="missing-toleration", severity="blocker"} > 0
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.workload }} tolerates none of the nodes that it asks for"
          description: Its next pod will stay Pending. "taintctl audit" prints the toleration to add.

      - alert: TaintctlPoolHeldByCampers
        expr: |
          sum without (kind, workload, camper) (taintctl_pool_requested{camper="true"})
            / taintctl_pool_allocatable > 0.2
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "Campers hold {{ $value | humanizePercentage }} of the {{ $labels.resource }} on {{ $labels.taints }}"
          description: Workloads that the pool is not kept for leave less room for those that it is.

      - alert: TaintctlDaemonSetShutOut
        expr: taintctl_audit_finding{code="daemonset-excluded"} > 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "DaemonSet {{ $labels.workload }} cannot start on some nodes"
          description: A DaemonSet's own status does not count the nodes whose taints it does not tolerate.

      - alert: TaintctlRunUnfinished
        expr: taintctl_audit_finding{code="unfinished-run"} > 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: A rollout stopped and left taints on nodes
          description: '"taintctl status" names the run. Resume it or roll it back.'

      - alert: TaintctlReviewOverdue
        expr: time() - taintctl_taint_review_timestamp_seconds > 86400
        labels:
          severity: info
        annotations:
          summary: "The taint {{ $labels.taint }} of the plan {{ $labels.plan }} is past its review date"
          description: "Ask {{ or $labels.owner \"its owner\" }} whether it is still needed."

      - alert: TaintctlAuditStale
        expr: time() - taintctl_audit_timestamp_seconds > 3600 or absent(taintctl_audit_timestamp_seconds)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The taint audit has not run for an hour
          description: The other taintctl alerts rest on old figures until it does.
