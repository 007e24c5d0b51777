// Package conventions knows what products, clouds, distributions and autoscalers do: the labels, taints and
// annotations that they write or obey, and what a volume or a node's agent is for, going by its mounts.
// It judges plain Kubernetes objects, and knows nothing of snapshots or plans.
package conventions
