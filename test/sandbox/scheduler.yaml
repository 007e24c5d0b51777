apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: control-plane, qps: 2000, burst: 4000}
leaderElection: {leaderElect: false}
profiles:
  - schedulerName: default-scheduler
    pluginConfig:
      # The default scheduler, but for one rule: no pod lands on a node labelled
      # sandbox/closed. Tests use it while they set up, to start pods on chosen
      # nodes without leaving a trace in the pods' specs.
      - name: NodeAffinity
        args:
          addedAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
                - matchExpressions: [{key: sandbox/closed, operator: DoesNotExist}]
