package move_test

import (
	"testing"
	"time"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
)

func TestReplicas(t *testing.T) {
	sparesTwo := &cluster.Budget{Expected: 4, Desired: 2}
	for _, c := range []struct {
		name                         string
		wanted, maxUnavailable       int
		available, expected, excused int
		ordered                      bool
		minReady                     time.Duration
		budget                       *cluster.Budget
		last, atPace                 bool
	}{
		{name: "all Ready", wanted: 3, maxUnavailable: 1, available: 3, expected: 3},
		{name: "one moving", wanted: 3, maxUnavailable: 1, available: 2, expected: 3, atPace: true},
		{name: "one moving, of two allowed", wanted: 4, maxUnavailable: 2, available: 3, expected: 4},
		{name: "one left", wanted: 3, maxUnavailable: 3, available: 1, expected: 3, last: true},
		{name: "a single replica is not a last one", wanted: 1, maxUnavailable: 1, available: 1, expected: 1},
		{name: "the others were never Ready", wanted: 3, maxUnavailable: 1, available: 1, expected: 1, last: true},
		{name: "short before the run, it still moves one", wanted: 8, maxUnavailable: 2, available: 6, expected: 6},
		{name: "but not two", wanted: 8, maxUnavailable: 2, available: 5, expected: 6, atPace: true},
		{name: "an excused replica is not waited for", wanted: 3, maxUnavailable: 1, available: 2, expected: 3, excused: 1},
		{name: "one excused and one moving", wanted: 4, maxUnavailable: 1, available: 2, expected: 4, excused: 1, atPace: true},
		{name: "an ordered StatefulSet with an excused replica makes no more", ordered: true, wanted: 4, maxUnavailable: 1, available: 2, expected: 4, excused: 1},
		{name: "an ordered StatefulSet with none excused", ordered: true, wanted: 3, maxUnavailable: 1, available: 2, expected: 3, atPace: true},
		{name: "a budget is the API server's to keep", budget: sparesTwo, wanted: 4, maxUnavailable: 1, available: 2, expected: 4},
		{name: "but it does not know minReadySeconds", budget: sparesTwo, minReady: time.Second, wanted: 4, maxUnavailable: 1, available: 2, expected: 4, atPace: true},
		{name: "and still sets the pace", budget: sparesTwo, minReady: time.Second, wanted: 4, maxUnavailable: 1, available: 3, expected: 4},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := &cluster.Workload{DesiredReplicas: c.wanted, MaxUnavailable: c.maxUnavailable, Ordered: c.ordered, MinReady: c.minReady}
			r := move.Replicas{Workload: w, Wanted: c.wanted, Available: c.available, Expected: c.expected, Excused: c.excused}
			if r.Last() != c.last || r.AtPace(c.budget) != c.atPace {
				t.Errorf("Last and AtPace are %t and %t, want %t and %t", r.Last(), r.AtPace(c.budget), c.last, c.atPace)
			}
		})
	}
}
