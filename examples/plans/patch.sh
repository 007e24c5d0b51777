#!/bin/sh
# The hook of patch-os.yaml: upgrades one Debian or Ubuntu node over SSH and reboots it.
# taintctl runs it once the node is empty, and then waits for a new boot ID and Ready.
set -eu

on_node() {
	ssh -o BatchMode=yes -o ConnectTimeout=10 "${TAINTCTL_NODE:?run this through taintctl}" "$@"
}

on_node sudo apt-get -q update
on_node sudo DEBIAN_FRONTEND=noninteractive apt-get -qy upgrade

# A plain reboot would drop the connection, and ssh's exit code would fail the hook.
on_node sudo systemd-run --on-active=5 systemctl reboot
