# The cluster of `make test-kind`. Host paths are relative to the repository's root.
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
nodes:
  - role: control-plane
    extraMounts:
      - {hostPath: test/sandbox/audit-policy.yaml, containerPath: /etc/taintctl/audit-policy.yaml, readOnly: true}
      - {hostPath: .sandbox/kind/audit, containerPath: /var/log/taintctl}
    kubeadmConfigPatches:
      - |
        kind: ClusterConfiguration
        apiServer:
          extraArgs:
            audit-policy-file: /etc/taintctl/audit-policy.yaml
            audit-log-path: /var/log/taintctl/audit.log
            audit-log-maxsize: "1000000"
          extraVolumes:
            - {name: audit-policy, hostPath: /etc/taintctl, mountPath: /etc/taintctl, readOnly: true}
            - {name: audit-log, hostPath: /var/log/taintctl, mountPath: /var/log/taintctl}
  # The workers register under the names that the tests use.
  - role: worker
    kubeadmConfigPatches:
      - |
        kind: JoinConfiguration
        nodeRegistration: {name: n1}
  - role: worker
    kubeadmConfigPatches:
      - |
        kind: JoinConfiguration
        nodeRegistration: {name: n2}
  - role: worker
    kubeadmConfigPatches:
      - |
        kind: JoinConfiguration
        nodeRegistration: {name: n3}
