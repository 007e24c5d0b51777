package main

import (
	"os"
	"strings"
)

// ownPod names the pod that this process runs in. A pod's hostname is its name
// unless it sets another or uses the host's network; then POD_NAME tells.
func ownPod() string {
	if os.Getenv("KUBERNETES_SERVICE_HOST") == "" {
		return ""
	}
	namespace, name := ownNamespace(), os.Getenv("POD_NAME")
	if name == "" {
		name, _ = os.Hostname()
	}
	if namespace == "" || name == "" {
		return ""
	}
	return namespace + "/" + name
}

func ownNamespace() string {
	if namespace := os.Getenv("POD_NAMESPACE"); namespace != "" || os.Getenv("KUBERNETES_SERVICE_HOST") == "" {
		return namespace
	}
	namespace, _ := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
	return strings.TrimSpace(string(namespace))
}
