package device

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/taintctl/taintctl/internal/cluster"
	ct "github.com/taintctl/taintctl/internal/cluster/clustertest"
)

func TestWhetherANodeIsEquipped(t *testing.T) {
	const batchCPU, implicit = "kubernetes.io/batch-cpu", resourcev1.ResourceDeviceClassPrefix + ct.GPUClass
	asks := func(name corev1.ResourceName) Equipment { return Equipment{Resources: []corev1.ResourceName{name}} }
	claims := func(model string) Equipment {
		return Equipment{Claims: []*resourcev1.DeviceClaim{new(ct.Asking(4, ct.OfModel(model)...))}}
	}
	gpus, nics := ct.Pool("n1", ct.GPUs("n1", "big")), ct.Pool("n1", ct.GPUs("n1", "big"))
	nics[0].Spec.Driver = "nic.example.com"

	for name, c := range map[string]struct {
		asked  Equipment
		pool   []*resourcev1.ResourceSlice
		lists  corev1.ResourceName
		unread cluster.Resource
		want   bool
	}{
		"nothing is asked":                    {want: true},
		"a resource that it lists":            {asked: asks(batchCPU), lists: batchCPU, want: true},
		"one that it does not":                {asked: asks(batchCPU), pool: gpus},
		"a class's resource, by a plugin":     {asked: asks(ct.GPU), lists: ct.GPU, want: true},
		"a class's resource, by its driver":   {asked: asks(ct.GPU), pool: gpus, want: true},
		"the same by the class's name":        {asked: asks(corev1.ResourceName(implicit)), pool: gpus, want: true},
		"a class's resource, and no devices":  {asked: asks(ct.GPU)},
		"only the devices of another driver":  {asked: asks(ct.GPU), pool: nics},
		"a claim, for more than it has":       {asked: claims("big"), pool: gpus, want: true},
		"a claim for another model":           {asked: claims("small"), pool: gpus},
		"a claim, with the devices not known": {asked: claims("small"), unread: cluster.ResourceSlices, want: true},
	} {
		s, node := snapshotOf(c.pool), ct.Node("n1")
		if c.lists != "" {
			node.Status.Allocatable[c.lists] = resource.MustParse("1")
		}
		if c.unread != "" {
			s.SetGap(cluster.Gap{Resource: c.unread, Forbidden: true})
		}
		if got := NewLedger(s).Equips(node, c.asked); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}
