package podfilter_test

import (
	"testing"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/podfilter"
)

func TestReplicas(t *testing.T) {
	const unknown = -1
	for _, c := range []struct {
		name, kind              string
		desired, maxUnavailable int
		ready, peak, excused    int
		full                    int
		last, atMax             bool
	}{
		{name: "all Ready", desired: 3, maxUnavailable: 1, ready: 3, peak: 3, full: 3},
		{name: "one moving", desired: 3, maxUnavailable: 1, ready: 2, peak: 3, full: 3, atMax: true},
		{name: "one moving, of two allowed", desired: 4, maxUnavailable: 2, ready: 3, peak: 4, full: 4},
		{name: "one left", desired: 3, maxUnavailable: 3, ready: 1, peak: 3, full: 3, last: true},
		{name: "a single replica is not a last one", desired: 1, maxUnavailable: 1, ready: 1, peak: 1, full: 1},
		{name: "the others were never Ready", desired: 3, maxUnavailable: 1, ready: 1, peak: 1, full: 1, last: true},
		{name: "scaled down to one", desired: 1, maxUnavailable: 1, ready: 1, peak: 3, full: 1},
		{name: "no replica count, and there were several", desired: unknown, maxUnavailable: 1, ready: 1, peak: 2, full: 2, last: true, atMax: true},
		{name: "no replica count, and there was one", desired: unknown, maxUnavailable: 1, ready: 1, peak: 1, full: 1},
		{name: "an excused replica is not waited for", desired: 3, maxUnavailable: 1, ready: 2, peak: 3, excused: 1, full: 3},
		{name: "one excused and one moving", desired: 4, maxUnavailable: 1, ready: 2, peak: 4, excused: 1, full: 4, atMax: true},
		{name: "a StatefulSet with an excused replica makes no more", kind: cluster.KindStatefulSet, desired: 4, maxUnavailable: 1, ready: 2, peak: 4, excused: 1, full: 4},
		{name: "a StatefulSet with none excused", kind: cluster.KindStatefulSet, desired: 3, maxUnavailable: 1, ready: 2, peak: 3, full: 3, atMax: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := &cluster.Workload{Ref: cluster.Ref{Kind: c.kind}, DesiredReplicas: c.desired, MaxUnavailable: c.maxUnavailable}
			r := podfilter.Replicas{Workload: w, Ready: c.ready, Peak: c.peak, Excused: c.excused}
			if r.Full() != c.full || r.Last() != c.last || r.AtMaxUnavailable() != c.atMax {
				t.Errorf("Full, Last and AtMaxUnavailable are %d, %t and %t, want %d, %t and %t", r.Full(), r.Last(), r.AtMaxUnavailable(), c.full, c.last, c.atMax)
			}
		})
	}
}
