package hook

import (
	"errors"
	"io"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

type reading struct {
	beat nodes.Heartbeat
	err  error
}

func renewedAt(second int64) reading {
	return reading{beat: nodes.Heartbeat{Renewed: time.Unix(second, 0), Lasts: 40 * time.Second}}
}

func forbidden() reading {
	return reading{err: apierrors.NewForbidden(coordinationv1.Resource("leases"), "n1", errors.New("no"))}
}

func TestARenewalIsAChangeBetweenTwoReadings(t *testing.T) {
	at := renewedAt
	for name, c := range map[string]struct {
		readings     []reading
		seen, steady bool
	}{
		"one reading":                 {[]reading{at(1)}, false, false},
		"no change":                   {[]reading{at(1), at(1)}, false, false},
		"a change":                    {[]reading{at(1), at(1), at(2)}, true, true},
		"a change after a gap":        {[]reading{at(1), at(60)}, true, false},
		"a gap and another change":    {[]reading{at(1), at(60), at(70)}, true, true},
		"a clock that was set back":   {[]reading{at(9), at(2)}, true, true},
		"a failed request":            {[]reading{{err: io.EOF}, at(1)}, false, false},
		"a node with no Lease":        {[]reading{{}}, true, true},
		"a Lease that has gone":       {[]reading{at(1), {}}, false, false},
		"a role that may not see it":  {[]reading{forbidden(), forbidden()}, false, false},
		"a role that loses the right": {[]reading{at(1), forbidden()}, false, false},
		"a role that gains it":        {[]reading{forbidden(), at(1), at(2)}, true, true},
	} {
		var plain, steady renewal
		for _, got := range c.readings {
			plain.observe(got.beat, got.err, clustertest.Now())
			steady.observeSteady(got.beat, got.err, clustertest.Now())
		}
		if plain.seen != c.seen || steady.seen != c.steady {
			t.Errorf("%s: seen is %t, and %t where it must be steady", name, plain.seen, steady.seen)
		}
	}
}

func TestARenewalBeforeTheRebootDoesNotCount(t *testing.T) {
	var r renewal
	read := func(second int64) { r.observe(renewedAt(second).beat, nil, clustertest.Now()) }
	read(1)
	read(2)
	r.startOver()
	read(2)
	if r.seen {
		t.Error("the old renewal counts")
	}
	read(3)
	if !r.seen {
		t.Error("the next renewal does not count")
	}
}

func TestWhenALeaseIsReadAgain(t *testing.T) {
	for name, c := range map[string]struct {
		last  reading
		later time.Duration
		want  bool
	}{
		"too soon":              {renewedAt(1), readLeaseEvery - 1, false},
		"in time":               {renewedAt(1), readLeaseEvery, true},
		"after a refusal":       {forbidden(), readLeaseEvery, true},
		"with nothing to await": {reading{}, time.Hour, false},
	} {
		var r renewal
		r.observe(c.last.beat, c.last.err, clustertest.Now())
		if got := r.due(clustertest.Now().Add(c.later)); got != c.want {
			t.Errorf("%s: due is %t", name, got)
		}
	}
}

func TestTheWaitSaysWhyALeaseCannotBeRead(t *testing.T) {
	var r renewal
	r.observe(nodes.Heartbeat{}, forbidden().err, clustertest.Now())
	const want = `the kubelet on n1 to renew its Lease, which cannot be read: leases.coordination.k8s.io "n1" is forbidden: no`
	if got := r.waitFor("n1").Message; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
