package device

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/taintctl/taintctl/internal/cluster"
	ct "github.com/taintctl/taintctl/internal/cluster/clustertest"
)

func TestWhereEquipmentIs(t *testing.T) {
	const batchCPU, implicit = "kubernetes.io/batch-cpu", corev1.ResourceName(resourcev1.ResourceDeviceClassPrefix + ct.GPUClass)
	asks := func(name corev1.ResourceName) Equipment { return Equipment{Resources: []corev1.ResourceName{name}} }
	claims := func(model string) Equipment {
		return Equipment{Claims: []*resourcev1.DeviceClaim{new(ct.Asking(4, ct.OfModel(model)...))}}
	}
	changed := func(change func(*resourcev1.ResourceSliceSpec)) []*resourcev1.ResourceSlice {
		pool := ct.Pool("n1", ct.GPUs("n1", "big"))
		change(&pool[0].Spec)
		return pool
	}
	big, small := ct.Pool("n1", ct.GPUs("n1", "big")), ct.Pool("n2", ct.GPUs("n2", "small"))
	nics := changed(func(spec *resourcev1.ResourceSliceSpec) { spec.Driver = "nic.example.com" })
	everywhere := changed(func(spec *resourcev1.ResourceSliceSpec) { spec.NodeName, spec.AllNodes = nil, new(true) })
	inRack := changed(func(spec *resourcev1.ResourceSliceSpec) {
		rack := corev1.NodeSelectorRequirement{Key: "rack", Operator: corev1.NodeSelectorOpExists}
		spec.NodeName, spec.NodeSelector = nil, &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{rack}}}}
	})
	perDevice := changed(func(spec *resourcev1.ResourceSliceSpec) {
		spec.NodeName, spec.PerDeviceNodeSelection, spec.Devices[0].NodeName = nil, new(true), new("n2")
	})

	const unknown = "n1 n2 unknown"
	for name, c := range map[string]struct {
		asked   Equipment
		pools   []*resourcev1.ResourceSlice
		n2Lists corev1.ResourceName
		unread  cluster.Resource
		want    string
	}{
		"nothing is asked":                  {want: "n1 n2"},
		"a resource that a node lists":      {asked: asks(batchCPU), pools: big, n2Lists: batchCPU, want: "n2"},
		"one that none does":                {asked: asks(batchCPU), pools: big, want: ""},
		"a class's resource, by its driver": {asked: asks(ct.GPU), pools: big, want: "n1"},
		"the same by the class's name":      {asked: asks(implicit), pools: big, want: "n1"},
		"by a plugin":                       {asked: asks(ct.GPU), pools: nics, n2Lists: ct.GPU, want: "n2"},
		"by both":                           {asked: asks(ct.GPU), pools: big, n2Lists: ct.GPU, want: "n1 n2"},
		"by neither yet":                    {asked: asks(ct.GPU), want: unknown},
		"with the devices unread":           {asked: asks(ct.GPU), n2Lists: ct.GPU, unread: cluster.ResourceSlices, want: unknown},
		"a claim for a model":               {asked: claims("small"), pools: slices.Concat(big, small), want: "n2"},
		"one that no driver publishes":      {asked: claims("small"), pools: big, want: unknown},
		"one whose template is missing":     {asked: Equipment{Claims: []*resourcev1.DeviceClaim{nil}}, pools: big, want: unknown},
		"a pool for all nodes":              {asked: claims("big"), pools: everywhere, want: "n1 n2"},
		"a pool for a rack":                 {asked: claims("big"), pools: inRack, want: "n2"},
		"a device that names its node":      {asked: claims("big"), pools: perDevice, want: "n2"},
	} {
		n2 := ct.Node("n2 rack=a")
		if c.n2Lists != "" {
			n2.Status.Allocatable[c.n2Lists] = resource.MustParse("1")
		}
		s := snapshotOf(c.pools, n2)
		if c.unread != "" {
			s.SetGap(cluster.Gap{Resource: c.unread, Forbidden: true})
		}
		where := NewInventory(s).Locate(c.asked)
		var got []string
		for _, node := range s.Nodes() {
			if where.Has(node) {
				got = append(got, node.Name)
			}
		}
		if !where.Known() {
			got = append(got, "unknown")
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %q", name, got, c.want)
		}
	}
}
