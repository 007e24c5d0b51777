package cluster

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/conventions"
)

// These are the names of package conventions.
const (
	DoNotDisrupt     = conventions.DoNotDisrupt
	DoNotEvict       = conventions.DoNotEvict
	SafeToEvict      = conventions.SafeToEvict
	SafeLocalVolumes = conventions.SafeLocalVolumes
	NodePoolLabel    = conventions.NodePoolLabel
	AutoscalerStatus = conventions.AutoscalerStatus
	DiskEmptyDir     = conventions.DiskEmptyDir
	MemoryEmptyDir   = conventions.MemoryEmptyDir
	EphemeralVolume  = conventions.EphemeralVolume
	HostPath         = conventions.HostPath
)

// These are the types of package conventions.
type (
	// LocalVolume is conventions.LocalVolume.
	LocalVolume = conventions.LocalVolume
	// NodePool is conventions.NodePool.
	NodePool = conventions.NodePool
)

// NamesPool is conventions.NamesPool.
func NamesPool(label string) bool { return conventions.NamesPool(label) }

// PoolOf is conventions.PoolOf.
func PoolOf(node *corev1.Node) string { return conventions.PoolOf(node) }

// Spot is conventions.Spot.
func Spot(node *corev1.Node) bool { return conventions.Spot(node) }

// SystemNamespace is conventions.SystemNamespace.
func SystemNamespace(name string) bool { return conventions.SystemNamespace(name) }

// IsDevice is conventions.IsDevice.
func IsDevice(name corev1.ResourceName) bool { return conventions.IsDevice(name) }
