package state

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/plan"
	"github.com/taintctl/taintctl/test/plantest"
)

func surgesOf(p *plan.Plan) string {
	var surges []bool
	for _, drain := range drainsOf(p.Steps) {
		surges = append(surges, drain.Surge)
	}
	return fmt.Sprint(surges)
}

func TestTheSurgeOfAResumedRun(t *testing.T) {
	const off, on = "drain: {surge: false}", "drain"
	for _, c := range []struct {
		name, began, resumed string
		// earlier says that the run began when a drain evicted first, and waited for no Job, by default.
		earlier, amend bool
		want, differs  string
	}{
		{name: "an earlier run goes on evicting first", earlier: true, began: off, resumed: on, want: "[false]"},
		{name: "also in an each", earlier: true, began: "each: {steps: [" + off + "]}", resumed: "each: {steps: [drain]}", want: "[false]"},
		{name: "also from the command line", earlier: true, amend: true, began: off, resumed: on, want: "[false]"},
		{name: "each drain keeps its own", earlier: true, began: off + ", " + on, resumed: on + ", " + on, want: "[false true]"},
		{
			name: "also with other flags", earlier: true, amend: true, began: off, resumed: "drain: {steer: true}, drain",
			want: "[false false]", differs: "steps: changed, so the run starts again from its first wave",
		},
		{name: "an earlier surge is turned off", earlier: true, began: on, resumed: off, want: "[false]", differs: "step 1, drain surge: false, was true"},
		{name: "a surge is turned off", began: on, resumed: off, want: "[false]", differs: "step 1, drain surge: false, was true"},
		{name: "a surge is turned on", began: off, resumed: on, want: "[true]", differs: "step 1, drain surge: true, was false"},
		{name: "a limit for Jobs", began: on, resumed: "drain: {waitForJobs: 1m}", want: "[true]", differs: "step 1, drain waitForJobs: 1m, was not set"},
		{name: "a longer delay", began: on, resumed: "drain: {endpointDelay: 9s}", want: "[true]", differs: "step 1, drain endpointDelay: 9s, was 3s"},
	} {
		t.Run(c.name, func(t *testing.T) {
			began := plantest.Parse(t, "steps: ["+c.began+"]")
			if c.earlier {
				for _, drain := range drainsOf(began.Steps) {
					drain.WaitForJobs = new(time.Duration(0))
				}
			}
			r, err := New(began, []string{"a"}, nil, time.Now())
			if err != nil {
				t.Fatal(err)
			}
			r.SafeDefaults = !c.earlier
			// The second resume finds what the first has stored.
			for _, differs := range []string{c.differs, ""} {
				p := plantest.Parse(t, "steps: ["+c.resumed+"]")
				before, ok := r.TakeUp(p, c.amend)
				if !ok {
					t.Fatal("the run is not resumed")
				}
				if got := surgesOf(p); got != c.want {
					t.Errorf("its drains surge: %s, want %s", got, c.want)
				}
				if got := strings.Join(Differences(before, p), "; "); got != differs {
					t.Errorf("it differs in %q, want %q", got, differs)
				}
			}
		})
	}
}

func TestAFormat1RunGoesOnEvictingFirst(t *testing.T) {
	r, err := decode(readFixture[corev1.ConfigMap](t, "format-1/record.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	p, err := r.Plan()
	if err != nil {
		t.Fatal(err)
	}
	drainsOf(p.Steps)[0].Surge = true
	wave := r.Wave
	if _, ok := r.TakeUp(p, false); !ok || surgesOf(p) != "[false]" || r.Wave != wave {
		t.Errorf("resumed: %t, at wave %d of %d, and its drains surge: %s", ok, r.Wave, wave, surgesOf(p))
	}
}
