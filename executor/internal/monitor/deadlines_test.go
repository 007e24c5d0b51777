package monitor

import (
	"fmt"
	"testing"
	"time"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/internal/cluster"
)

func TestDeadlines(t *testing.T) {
	web := cluster.Ref{Kind: cluster.KindDeployment, Namespace: "shop", Name: "web"}
	var (
		workload = gates.Hold{Gate: checks.GateWorkloads, About: web, Patience: 300 * time.Second}
		pending  = gates.Hold{Gate: checks.GatePending, About: cluster.Ref{Name: "web-1"}, Patience: 30 * time.Second}
		another  = gates.Hold{Gate: checks.GatePending, About: cluster.Ref{Name: "web-2"}, Patience: 30 * time.Second}
		deferred = gates.Hold{Gate: checks.GatePending, About: pending.About, Patience: pending.Patience, Deferred: true}
		node     = gates.Hold{Gate: checks.GateNodes}
		unseen   = gates.Hold{Patience: 60 * time.Second}
	)
	type look struct {
		second           int
		holds            []gates.Hold
		unknown, restart bool
	}
	at := func(second int, holds ...gates.Hold) look { return look{second: second, holds: holds} }
	blind := func(second int) look { return look{second: second, holds: []gates.Hold{unseen}, unknown: true} }
	for name, c := range map[string]struct {
		looks []look
		// want is of the last look: the gate that failed, and the seconds of next and failsAt.
		want string
	}{
		"all clean":                              {[]look{at(0)}, "none never never"},
		"a node fails at once":                   {[]look{at(5, node)}, "nodes 5 5"},
		"just before the deadline":               {[]look{at(10, pending), at(39, pending)}, "none 40 40"},
		"at the deadline":                        {[]look{at(10, pending), at(40, pending)}, "pending pods 40 40"},
		"after the machine slept":                {[]look{at(0, workload), at(9000, workload)}, "workloads 300 300"},
		"a hold that cleared starts again":       {[]look{at(0, pending), at(20), at(25, pending), at(50, pending)}, "none 55 55"},
		"each pod has its own time":              {[]look{at(0, pending), at(20, another), at(40, another)}, "none 50 50"},
		"the earliest deadline counts":           {[]look{at(0, workload), at(10, workload, pending)}, "none 40 40"},
		"a workload's new deadline is not shown": {[]look{at(0, workload)}, "none 300 never"},
		"until it has lasted":                    {[]look{at(0, workload), at(1, workload)}, "none 300 300"},
		"a drain restarts it":                    {[]look{at(0, workload), {second: 400, holds: []gates.Hold{workload}, restart: true}}, "none 700 never"},
		"but not that of a Pending pod":          {[]look{at(0, pending), {second: 30, holds: []gates.Hold{pending}, restart: true}}, "pending pods 30 30"},
		"a deferred hold has no deadline":        {[]look{at(0, deferred), at(900, deferred)}, "none never never"},
		"and starts again when it is due":        {[]look{at(0, pending), at(10, deferred), at(40, pending)}, "none 70 70"},
		"what cannot be seen does not fail":      {[]look{at(0, pending), blind(35)}, "none 95 95"},
		"nor does it clear":                      {[]look{at(0, pending), blind(20), at(31, pending)}, "pending pods 30 30"},
		"the cluster stays out of sight":         {[]look{blind(0), blind(60)}, " 60 60"},
	} {
		t.Run(name, func(t *testing.T) {
			start := time.Unix(1e9, 0)
			var d deadlines
			var last timing
			for _, l := range c.looks {
				if l.restart {
					d.restart(web)
				}
				last = d.observe(l.holds, l.unknown, start.Add(time.Duration(l.second)*time.Second))
			}
			second := func(at time.Time) string {
				if at.IsZero() {
					return "never"
				}
				return fmt.Sprint(at.Sub(start).Seconds())
			}
			failed := "none"
			if last.failed != nil {
				failed = last.failed.Gate
			}
			if got := failed + " " + second(last.next) + " " + second(last.failsAt); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
