package conventions

import (
	"path"

	corev1 "k8s.io/api/core/v1"
)

// Agent is what a DaemonSet's pod does for its node, as far as what it mounts from the host shows.
type Agent uint8

const (
	// unknownAgent may be the node's network or storage.
	unknownAgent Agent = iota
	devicePlugin
	logShipper
)

// AgentOf judges the pod of a DaemonSet.
func AgentOf(spec *corev1.PodSpec) Agent {
	agent := unknownAgent
	for i := range spec.Volumes {
		if spec.Volumes[i].HostPath == nil {
			continue
		}
		switch at := path.Clean(spec.Volumes[i].HostPath.Path); {
		case under(at, "/var/lib/kubelet/plugins", "/var/lib/kubelet/plugins_registry", "/etc/cni", "/opt/cni", "/run/xtables.lock", "/lib/modules"):
			return unknownAgent
		case under(at, "/var/lib/kubelet/device-plugins"):
			agent = devicePlugin
		case under(at, "/var/log") && agent == unknownAgent && !spec.HostNetwork:
			agent = logShipper
		}
	}
	return agent
}

// NeededOn reports whether the node may be unable to run its pods without the agent.
func (a Agent) NeededOn(node *corev1.Node) bool {
	for name, amount := range node.Status.Allocatable {
		if a == devicePlugin && IsDevice(name) && !amount.IsZero() {
			return true
		}
	}
	return a == unknownAgent
}
