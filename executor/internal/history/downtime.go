package history

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/cluster"
)

// unwatchedAfter is the longest time between two looks at which a change is dated by the second. After a longer one, the pods date it.
const unwatchedAfter = 3 * time.Second

// NoteAvailability opens and closes outages. One that goes on changes nothing, so that it causes no write of the record.
func (l *Log) NoteAvailability(owners map[cluster.Ref]gates.Availability, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now = now.UTC()
	watched := now.Sub(l.lookedAt) <= unwatchedAfter
	l.lookedAt = now
	changedAt := func(a gates.Availability) time.Time {
		if watched || a.Since.IsZero() || a.Since.After(now) {
			return now
		}
		return a.Since.UTC()
	}

	e := &l.entries
	for i := range e.Downtime {
		d := &e.Downtime[i]
		if d.StillDownAt.IsZero() {
			continue
		}
		if a := owners[refOf(*d)]; !a.Down {
			countUntil(d, changedAt(a))
			d.StillDownAt = time.Time{}
		}
	}
	for owner, a := range owners {
		// One that stops after its move is over does so for reasons of its own.
		moving := a.InWave || l.lastSeen[owner].InWave || l.lastSeen == nil
		if a.Stopped && moving {
			l.openOutage(owner, changedAt(a))
		}
	}
	l.lastSeen = owners
}

func (l *Log) openOutage(owner cluster.Ref, since time.Time) {
	e := &l.entries
	outage := event.Downtime{Kind: owner.Kind, Workload: owner.ID(), StillDownAt: since}
	i, known := slices.BinarySearchFunc(e.Downtime, outage, func(a, b event.Downtime) int {
		return cmp.Or(cmp.Compare(a.Workload, b.Workload), cmp.Compare(a.Kind, b.Kind))
	})
	switch {
	case known:
		e.Downtime[i].StillDownAt = cmp.Or(e.Downtime[i].StillDownAt, since)
	case len(e.Downtime) >= maxWorkloads:
		e.Trimmed = true
	default:
		e.Downtime = slices.Insert(e.Downtime, i, outage)
	}
}

// CountOpenOutages brings those that go on up to the last look, for a process that is about to end.
func (l *Log) CountOpenOutages() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range l.entries.Downtime {
		if d := &l.entries.Downtime[i]; !d.StillDownAt.IsZero() {
			countUntil(d, l.lookedAt)
			d.StillDownAt = l.lookedAt
		}
	}
}

func countUntil(d *event.Downtime, until time.Time) {
	d.Seconds += max(0, int(math.Ceil(until.Sub(d.StillDownAt).Seconds())))
}

func refOf(d event.Downtime) cluster.Ref {
	namespace, name, _ := strings.Cut(d.Workload, "/")
	return cluster.Ref{Kind: d.Kind, Namespace: namespace, Name: name}
}
