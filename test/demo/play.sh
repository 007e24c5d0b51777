#!/usr/bin/env bash
# What `make sandbox` runs: the demo's cluster, left up until Ctrl-C.
set -euo pipefail
cd "$(dirname "$0")/../.."
trap 'exit 0' INT TERM

test/demo/load.sh
cat <<TEXT
The cluster is up, until Ctrl-C. In another terminal:

  export KUBECONFIG='$KUBECONFIG'
  export PATH='$PWD/bin:$(dirname "$(command -v kubectl)")':"\$PATH"
  kubectl get nodes
  taintctl audit
  taintctl rollout '$PWD/test/demo/plans/reserve-batch.yaml'

Two findings block that plan on purpose, and each prints its fix.
test/sandbox/stages.yaml shows how to slow a pod down or reboot a node.
TEXT
# The sandbox is the parent, and this script must not outlive it.
while kill -0 "$PPID" 2>/dev/null; do sleep 1; done
