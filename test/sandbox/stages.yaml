# How the simulated kubelets behave. By default a pod is Ready as soon as it is
# scheduled, runs for ever, and is gone as soon as it is deleted.
#
# Pod annotations:
#   sandbox/start-seconds: "1.5"  it takes that long to become Ready
#   sandbox/restart-seconds: "60" it takes that long instead after a reboot
#   sandbox/stop-seconds: "10"    it takes that long to stop, or its grace period if that is shorter
#   sandbox/run-seconds: "30"     it succeeds after running that long
#   sandbox/ready-on: "n1,n2"     on any other node it stays Pending; "" means on every node
# Node annotation:
#   sandbox/reboot-seconds: "5"   it is NotReady that long, then returns with a new boot ID
# Node label:
#   sandbox/kubelet: dead         nothing on it starts or finishes terminating
#
# A pod that taintctl has marked not Ready, to take it out of its Services, is Ready again after 10 s.
# heartbeat.go renews the Leases, and restarts pods after a reboot.
# A delay starts again whenever the object changes. kwok ignores a node that has no label at all.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: node-boots}
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
      - jq: {key: '.metadata.annotations["sandbox/reboot-seconds"]', operator: DoesNotExist}
      - jq: {key: '.status.conditions[]? | select(.type == "Ready") | .status', operator: NotIn, values: ["True"]}
  steps:
    - patch:
        subresource: status
        root: status
        type: strategic
        template: |
          conditions:
            - {type: Ready, status: "True", reason: KubeletReady, message: "", lastHeartbeatTime: {{ Now | Quote }}, lastTransitionTime: {{ Now | Quote }}}
          nodeInfo: {bootID: {{ uuidv4 | Quote }}}
          {{ if not .status.allocatable }}
          allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
          capacity: {cpu: "8", memory: 32Gi, pods: "110"}
          {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: node-shuts-down}
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
      - jq: {key: '.metadata.annotations["sandbox/reboot-seconds"]', operator: Exists}
      - jq: {key: '.status.conditions[]? | select(.type == "Ready") | .status', operator: In, values: ["True"]}
  steps:
    - patch:
        subresource: status
        root: status
        type: strategic
        template: |
          conditions:
            - {type: Ready, status: "False", reason: KubeletNotReady, message: "{{ now.UnixMilli }}", lastHeartbeatTime: {{ Now | Quote }}, lastTransitionTime: {{ Now | Quote }}}
---
# The time counts from the millisecond in that message, so that the taints which a node gets meanwhile do not prolong its reboot.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: node-powers-on}
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
      - jq: {key: '.metadata.annotations["sandbox/reboot-seconds"]', operator: Exists}
      - jq: {key: '.status.conditions[]? | select(.type == "Ready") | .status', operator: NotIn, values: ["True"]}
  delay:
    durationFrom:
      jq:
        expression: |
          ((.status.conditions[] | select(.type == "Ready") | .message | tonumber?) // now * 1000) as $down
            | [0, $down + (.metadata.annotations["sandbox/reboot-seconds"] | tonumber) * 1000 - now * 1000] | max | floor | tostring + "ms"
  steps:
    - patch:
        root: metadata
        type: merge
        template: |
          annotations: {sandbox/reboot-seconds: null}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-starts}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - jq: {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - jq: {key: .status.phase, operator: In, values: [Pending, Running]}
      - jq: {key: '.status.conditions[]? | select(.type == "Ready") | .status', operator: NotIn, values: ["True"]}
      - jq: {key: '.status.conditions[]? | select(.type == "Ready" and .status == "False") | .reason', operator: NotIn, values: [TaintctlLeaving]}
      - jq:
          key: '.spec.nodeName as $node | .metadata.annotations["sandbox/ready-on"] // $node | split(",")[] | select(. == $node)'
          operator: Exists
  delay:
    durationFrom:
      jq:
        expression: |
          (if (.status.containerStatuses[0].restartCount // 0) > 0 then .metadata.annotations["sandbox/restart-seconds"] else null end
            // .metadata.annotations["sandbox/start-seconds"] // "0") + "s"
  steps:
    - patch:
        subresource: status
        root: status
        type: strategic
        template: |
          {{ $now := Now | Quote }}
          {{ $restarts := 0 }}
          {{ range .status.containerStatuses }}{{ $restarts = or .restartCount 0 }}{{ end }}
          phase: Running
          podIP: {{ with .status.podIP }}{{ . | Quote }}{{ else }}{{ PodIP | Quote }}{{ end }}
          startTime: {{ with .status.startTime }}{{ . | Quote }}{{ else }}{{ $now }}{{ end }}
          conditions:
            {{ range list "PodScheduled" "Initialized" "ContainersReady" "Ready" }}
            - {type: {{ . }}, status: "True", lastTransitionTime: {{ $now }}}
            {{ end }}
          containerStatuses:
            {{ range .spec.containers }}
            - {name: {{ .name | Quote }}, image: {{ .image | Quote }}, ready: true, restartCount: {{ $restarts }}, state: {running: {startedAt: {{ $now }}}}}
            {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-is-ready-again}
# A kubelet writes the status that it knows over any other, every 10 s. As far as it knows, the pod has been Ready since it started.
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - jq: {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - jq: {key: '.status.conditions[]? | select(.type == "Ready" and .status == "False") | .reason', operator: In, values: [TaintctlLeaving]}
  delay:
    durationMilliseconds: 10000
  steps:
    - patch:
        subresource: status
        root: status
        type: strategic
        template: |
          {{ $since := Now }}
          {{ range .status.containerStatuses }}{{ with .state.running }}{{ $since = .startedAt }}{{ end }}{{ end }}
          conditions:
            {{ range list "ContainersReady" "Ready" }}
            - {type: {{ . }}, status: "True", reason: null, message: null, lastTransitionTime: {{ $since | Quote }}}
            {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-succeeds}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - jq: {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - jq: {key: '.metadata.annotations["sandbox/run-seconds"]', operator: Exists}
      - jq: {key: '.status.conditions[]? | select(.type == "Ready") | .status', operator: In, values: ["True"]}
  delay:
    durationFrom:
      jq: {expression: '.metadata.annotations["sandbox/run-seconds"] + "s"'}
  steps:
    - patch:
        subresource: status
        root: status
        type: strategic
        template: |
          phase: Succeeded
          conditions:
            {{ range list "ContainersReady" "Ready" }}
            - {type: {{ . }}, status: "False", reason: PodCompleted, lastTransitionTime: {{ Now | Quote }}}
            {{ end }}
          containerStatuses:
            {{ range .spec.containers }}
            - {name: {{ .name | Quote }}, image: {{ .image | Quote }}, ready: false, restartCount: 0, state: {terminated: {exitCode: 0, reason: Completed, finishedAt: {{ Now | Quote }}}}}
            {{ end }}
---
# A kubelet reports a terminal phase before it lets a pod go. Only the Job controller waits for that.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: job-pod-is-killed}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - jq: {key: .metadata.deletionTimestamp, operator: Exists}
      - jq:
          key: 'select(.status.phase | IN("Pending", "Running")) | .metadata.ownerReferences[]?.kind'
          operator: In
          values: [Job]
  delay:
    durationFrom:
      jq: {expression: '[(.metadata.annotations["sandbox/stop-seconds"] // "0" | tonumber), .metadata.deletionGracePeriodSeconds] | "\(min)s"'}
  steps:
    - patch:
        subresource: status
        root: status
        type: strategic
        template: |
          phase: Failed
          conditions:
            - {type: Ready, status: "False", reason: PodFailed, lastTransitionTime: {{ Now | Quote }}}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-stops}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      # kwok deletes by name, and its own delete shows as one more update, with no
      # grace period. Acting on that could hit a StatefulSet's replacement.
      - jq: {key: '.metadata.deletionGracePeriodSeconds | select(. > 0) | tostring', operator: Exists}
      - jq:
          key: 'select(.status.phase | IN("Pending", "Running")) | .metadata.ownerReferences[]?.kind'
          operator: NotIn
          values: [Job]
  delay:
    durationFrom:
      jq:
        expression: |
          if .status.phase | IN("Succeeded", "Failed") then "0s"
          else [(.metadata.annotations["sandbox/stop-seconds"] // "0" | tonumber), .metadata.deletionGracePeriodSeconds] | "\(min)s"
          end
  steps:
    - delete: true
