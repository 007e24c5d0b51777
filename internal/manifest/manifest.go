// Package manifest reads saved clusters and manifests into a snapshot.
package manifest

import "github.com/taintctl/taintctl/internal/cluster"

// The ways to read.
var (
	ReadSnapshot = cluster.ReadFile
	Apply        = (*cluster.Snapshot).Apply
)
