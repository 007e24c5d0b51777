#!/usr/bin/env bash
# Loads the demo's cluster: a shop on twelve nodes in three pools. Run it through the sandbox.
set -euo pipefail
cd "$(dirname "$0")"

if [ "$(kubectl config current-context 2>/dev/null)" != sandbox ]; then
	echo "this is not a sandbox: use make demo or make sandbox" >&2
	exit 1
fi

# add_pool NAME COUNT CPUS MEMORY
add_pool() {
	local zones=(a b c) i
	for ((i = 1; i <= $2; i++)); do
		cat <<-YAML
			---
			apiVersion: v1
			kind: Node
			metadata:
			  name: $1-$i
			  labels:
			    pool: $1
			    kubernetes.io/hostname: $1-$i
			    kubernetes.io/os: linux
			    topology.kubernetes.io/zone: zone-${zones[(i - 1) % 3]}
			status:
			  capacity: {cpu: "$3", memory: $4, pods: "110"}
			  allocatable: {cpu: "$3", memory: $4, pods: "110"}
		YAML
	done | kubectl create -f - >/dev/null
	while kubectl get nodes -o jsonpath='{..taints[*].key}' | grep not-ready >/dev/null; do sleep 0.2; done
	add_leases "$1"
}

# add_leases POOL: a simulated kubelet sends heartbeats, and restarts its pods after a reboot, only if its node has a Lease.
add_leases() {
	local node boot_id
	kubectl get nodes -l "pool=$1" --no-headers -o custom-columns=:.metadata.name,:.status.nodeInfo.bootID | while read -r node boot_id; do
		cat <<-YAML
			---
			apiVersion: coordination.k8s.io/v1
			kind: Lease
			metadata:
			  name: $node
			  namespace: kube-node-lease
			  annotations: {sandbox/boot-id: "$boot_id"}
			spec: {holderIdentity: $node, leaseDurationSeconds: 40}
		YAML
	done | kubectl create -f - >/dev/null
}

# deploy FILE
deploy() {
	kubectl apply -f "$1" >/dev/null
	kubectl wait deployments --all --all-namespaces --for=jsonpath='{.status.conditions[?(@.type=="Progressing")].reason}'=NewReplicaSetAvailable --timeout=2m >/dev/null
}

# The old pool comes first, with the one service that has never run anywhere else.
add_pool old 2 4 16Gi
deploy search.yaml
add_pool general 6 8 32Gi
add_pool batch 4 16 64Gi
deploy workloads.yaml
