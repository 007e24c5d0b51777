#!/usr/bin/env bash
# The tour that `make demo` gives, on a sandbox. It fails if taintctl exits with an unexpected code.
set -euo pipefail
cd "$(dirname "$0")"
PATH=$PWD/../../bin:$PATH

# With a trap set, bash lets an interrupted taintctl finish its rollback before the cluster goes.
trap 'exit 130' INT TERM

on_terminal() { [ -t 0 ] && [ -t 1 ] && [ "${TERM:-dumb}" != dumb ]; }

# chapter TITLE LINE...
chapter() {
	printf '\n== %s\n' "$1"
	shift
	printf '   %s\n' "$@"
	if on_terminal; then read -rp "   [Enter] "; fi
}

# expect CODE COMMAND...
expect() {
	local want=$1 got=0 word
	shift
	printf '\n$'
	for word; do
		case $word in
		*[{\"]*) printf " '%s'" "$word" ;;
		*) printf ' %s' "$word" ;;
		esac
	done
	printf '\n'
	"$@" || got=$?
	if [ "$got" != "$want" ]; then
		printf '\nThat exited with %s where the demo expects %s, so the demo ends here.\n' "$got" "$want" >&2
		exit 1
	fi
}

# rollout CODE PLAN
rollout() {
	if on_terminal; then
		expect "$1" taintctl rollout "$2"
	else
		expect "$1" taintctl rollout "$2" --yes
	fi
}

show_nodes() {
	printf '\n'
	kubectl get nodes --selector "$1" -o 'custom-columns=NODE:.metadata.name,TAINTS:.spec.taints[*].key,EFFECTS:.spec.taints[*].effect'
}

echo "Loading a shop onto a real control plane with twelve simulated nodes."
./load.sh
if on_terminal; then echo "On each rollout's screen, y starts it, and q closes it once it has ended."; fi

chapter "1 of 4: a plan is blocked" \
	"We want to reserve the batch pool for the ETL workers. The check finds two mistakes in the cluster."
expect 0 cat plans/reserve-batch.yaml
expect 3 taintctl check plans/reserve-batch.yaml

chapter "2 of 4: the plan runs to its end" \
	"We fix both tolerations. Then the taint goes on in stages, and the shop's pods leave within their budgets."
expect 0 kubectl -n monitoring patch daemonset log-shipper -p '{"spec":{"template":{"spec":{"tolerations":[{"operator":"Exists"}]}}}}'
expect 0 kubectl -n etl patch deployment worker -p '{"spec":{"template":{"spec":{"tolerations":[{"key":"dedicated","value":"batch"}]}}}}'
kubectl -n monitoring rollout status daemonset log-shipper --timeout=2m >/dev/null
kubectl -n etl rollout status deployment worker --timeout=2m >/dev/null
rollout 0 plans/reserve-batch.yaml
show_nodes pool=batch

chapter "3 of 4: a rollout fails and rolls back" \
	"We retire the old pool. shop/search cannot start anywhere else, which no check could know." \
	"taintctl moves one replica, sees that its replacement never becomes Ready, and leaves the other alone."
rollout 4 plans/retire-old.yaml
show_nodes pool=old

chapter "4 of 4: rolling maintenance" \
	"We drain, patch and reboot the batch pool, two nodes at a time, and print the report for the change ticket."
rollout 0 plans/patch-batch.yaml
show_nodes pool=batch
expect 0 taintctl report patch-batch

printf '\nThat was the tour, and the cluster is being removed. To try things yourself: make sandbox\n'
