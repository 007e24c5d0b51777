// Package live reads a cluster into a snapshot, and keeps that current with watches.
package live

import "github.com/taintctl/taintctl/internal/cluster"

// The types of a read.
type (
	Watcher = cluster.Live
	Options = cluster.Options
	Scope   = cluster.Scope
)

// The ways to read.
var (
	Watch = cluster.Watch
	Load  = cluster.Load
	Reach = cluster.Reach
	Reads = cluster.Reads
)
