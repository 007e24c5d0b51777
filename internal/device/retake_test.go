package device

import (
	"testing"

	resourcev1 "k8s.io/api/resource/v1"

	ct "github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/test/plantest"
)

func TestWhetherAClaimCouldTakeADrainedDevice(t *testing.T) {
	cards := ct.GPUs("n1", "big", "small")
	s := snapshotOf(ct.Pool("n1", append(ct.Partitioned(cards[0]), cards[1])))
	chosen := Chosen(s, plantest.Parse(t, "devices: {names: [gpu-0]}\nsteps: [drain]"), s.Node("n1"))

	everything := []resourcev1.DeviceToleration{{Operator: resourcev1.DeviceTolerationOpExists}}
	tolerant := func(model string) *resourcev1.DeviceClaim {
		claim := ct.Asking(1, ct.OfModel(model)...)
		claim.Requests[0].Exactly.Tolerations = everything
		return &claim
	}
	strict, otherKey, admin, noClass, broken := ct.Asking(1), tolerant("big"), tolerant("big"), tolerant("big"), tolerant("big")
	otherKey.Requests[0].Exactly.Tolerations = []resourcev1.DeviceToleration{{Key: "xid", Operator: resourcev1.DeviceTolerationOpExists}}
	admin.Requests[0].Exactly.AdminAccess = new(true)
	noClass.Requests[0].Exactly.DeviceClassName = "nic"
	broken.Requests[0].Exactly.Selectors = ct.Selecting("device.")
	fallback := &resourcev1.DeviceClaim{Requests: []resourcev1.DeviceRequest{{FirstAvailable: []resourcev1.DeviceSubRequest{
		{DeviceClassName: ct.GPUClass, Selectors: ct.OfModel("small")},
		{DeviceClassName: ct.GPUClass, Selectors: ct.OfModel("big"), Tolerations: everything},
	}}}}

	type claims = []*resourcev1.DeviceClaim
	for name, c := range map[string]struct {
		claims claims
		want   bool
	}{
		"one that selects and tolerates it":       {claims{tolerant("big")}, true},
		"one for a partition of it":               {claims{tolerant("half")}, true},
		"a second choice":                         {claims{fallback}, true},
		"the second of two":                       {claims{&strict, tolerant("big")}, true},
		"a selector that does not compile":        {claims{broken}, true},
		"one selects it and another tolerates it": {claims{&strict, tolerant("small")}, false},
		"one that tolerates another key":          {claims{otherKey}, false},
		"admin access":                            {claims{admin}, false},
		"a class that does not exist":             {claims{noClass}, false},
	} {
		if got := MayTake(s, s.Node("n1"), chosen, c.claims); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}
