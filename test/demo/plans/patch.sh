#!/bin/sh
# Stands in for: ssh "$TAINTCTL_NODE" 'apt-get -y upgrade && reboot'
set -eu
echo "installing 14 updates"
sleep 2
echo "rebooting"
kubectl --context sandbox annotate node "$TAINTCTL_NODE" sandbox/reboot-seconds=3 >/dev/null
