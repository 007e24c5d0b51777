#!/usr/bin/env bash
# on-kind.sh COMMAND...: runs tests against a new kind cluster, and deletes it.
# The user's kubeconfig is neither read nor changed.
set -euo pipefail
cd "$(dirname "$0")/../.."

read -ra kind <<<"${KIND:-kind}"
dir=$PWD/.sandbox/kind
cluster=(--name "taintctl-test-$$" --kubeconfig "$dir/kubeconfig")

rm -rf "$dir"
mkdir -p "$dir/audit"
# Left to the API server, the log would be readable by root alone.
touch "$dir/audit/audit.log"
chmod a+rw "$dir/audit/audit.log"

trap '"${kind[@]}" delete cluster "${cluster[@]}"; rm -rf "$dir"' EXIT
"${kind[@]}" create cluster "${cluster[@]}" --config test/kind/kind.yaml --wait 5m
TAINTCTL_TEST_KIND_DIR=$dir "$@"
