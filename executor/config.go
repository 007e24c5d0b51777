// Package executor checks, runs and rolls back plans. It is the only part of
// taintctl that writes to a cluster.
//
// [Check] predicts. [Rollout] and [Rollback] return a [Run], which reports in
// events and takes the operator's commands.
package executor

import (
	"k8s.io/client-go/kubernetes"
)

// Config says which cluster to work on.
type Config struct {
	// Client must talk to a real API server. Give it a QPS well above client-go's default of 5.
	Client kubernetes.Interface
	// Context and Server are shown to the operator; Context is also compared with the plan's.
	Context, Server string
	// StateNamespace holds the lock and the run record. It defaults to kube-system.
	StateNamespace string
	// Pod is the pod that this process runs in, as namespace/name, or empty.
	Pod string
}
