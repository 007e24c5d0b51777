package monitor

import (
	"context"
	"testing"
	"time"
)

func TestWhenThePlansOwnGatesHold(t *testing.T) {
	for name, c := range map[string]struct {
		answer            reading
		polled            bool
		holds, unreadable bool
	}{
		"clean":                    {reading{}, true, false, false},
		"not clean":                {reading{problem: "exit status 1"}, true, true, false},
		"unreadable":               {reading{problem: "the query failed", unknown: true}, true, true, true},
		"not clean before a drain": {reading{problem: "exit status 1"}, false, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			p := probes{all: []*probe{{name: "errors", read: func(context.Context) reading { return c.answer }}}, active: c.polled}
			p.readAgain(t.Context())
			holds, unreadable := p.holds(time.Minute)
			if (len(holds) > 0) != c.holds || (len(unreadable) > 0) != c.unreadable {
				t.Errorf("the holds are %v, of which %v cannot be read", holds, unreadable)
			}
		})
	}
}

func TestAnAnswerFromAnEarlierWaitDoesNotPassAGate(t *testing.T) {
	slow := func(ctx context.Context) reading {
		<-ctx.Done()
		return reading{}
	}
	p := probes{all: []*probe{{name: "errors", read: slow}}}
	stop := p.start(t.Context(), nil, nil, nil, func() {})
	defer stop()
	if holds, _ := p.holds(time.Minute); len(holds) != 1 || !holds[0].Unanswered || holds[0].Patience != time.Minute {
		t.Errorf("the holds are %+v, want one that waits a minute for an answer", holds)
	}
}
