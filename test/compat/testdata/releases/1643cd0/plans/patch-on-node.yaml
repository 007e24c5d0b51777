# Patch and reboot the Debian or Ubuntu workers that have updates, with no SSH: each command runs
# on its node, in a privileged pod that has the host's root at /host.
apiVersion: taintctl/v1
kind: Plan
name: patch-on-node
description: Out for OS patches. Returns by itself.
owner: platform
taint: maintenance=os-patch
nodes:
  selector: "!node-role.kubernetes.io/control-plane"
limits:
  maxUnavailable: 25%
  maxSkipped: 2   # a stuck pod does not stop the night
notify:
  - urlEnv: SLACK_WEBHOOK
steps:
  - each:
      batch: auto
      batchBy: topology.kubernetes.io/zone
      when:
        image: busybox:1.37
        # Exit 1 passes the node over, so a failure of apt must end in another code.
        command:
          - chroot
          - /host
          - sh
          - -c
          - |
            apt-get -q update && updates=$(apt-get -s upgrade) || exit 2
            echo "$updates" | grep -q ^Inst || test -e /run/reboot-required
      steps:
        - drain: {evict: all, soak: 0s}
        - run:
            image: busybox:1.37
            # As a unit of the host, the upgrade goes on even if it restarts the container runtime.
            command:
              - chroot
              - /host
              - sh
              - -c
              - systemd-run --wait --pipe --setenv=DEBIAN_FRONTEND=noninteractive apt-get -qy upgrade && systemd-run --on-active=5 systemctl reboot
            reboot: true
            timeout: 20m
            soak: 0s
        - untaint: {soak: 30s}   # once for each batch, with the nodes back in service
