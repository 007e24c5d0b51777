package placement

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
)

// everyAddress conflicts with all others. The scheduler gives "::" no such meaning.
const everyAddress = "0.0.0.0"

// portTable has the nodes on which each host port is taken, by the address it is bound to.
type portTable struct {
	nodes *nodeTable
	taken map[port]map[string]*multiset
}

type port struct {
	number   int32
	protocol corev1.Protocol
}

func hostPort(p corev1.ContainerPort) (_ port, address string) {
	return port{p.HostPort, cmp.Or(p.Protocol, corev1.ProtocolTCP)}, cmp.Or(p.HostIP, everyAddress)
}

func (t portTable) count(r *podInfo, delta int) {
	for _, declared := range r.pod.Spec.HostPorts {
		p, address := hostPort(declared)
		if t.taken[p] == nil {
			t.taken[p] = map[string]*multiset{}
		}
		if t.taken[p][address] == nil {
			t.taken[p][address] = newMultiset(t.nodes)
		}
		t.taken[p][address].count(r.node, delta)
	}
}

func (t portTable) filter(list []filterFailure, spec *cluster.Spec) []filterFailure {
	for _, declared := range spec.HostPorts {
		p, wanted := hostPort(declared)
		if p.number <= 0 {
			continue
		}
		nodes := t.nodes.none()
		for address, users := range t.taken[p] {
			if address == wanted || address == everyAddress || wanted == everyAddress {
				nodes.add(users.nodes)
			}
		}
		list = append(list, filterFailure{Refusal: Refusal{Cause: HostPort, Subject: fmt.Sprintf("%d/%s", p.number, p.protocol)}, nodes: nodes})
	}
	return list
}
