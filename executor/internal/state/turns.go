package state

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/taintctl/taintctl/executor/event"
)

const (
	// renewTurnsEvery is how often a run stores its record while it has tickets.
	renewTurnsEvery = 10 * time.Second
	// A run trusts its own tickets for turnsValidFor after storing them, and another's until they have been seen unchanged for turnsLapseAfter.
	turnsValidFor, turnsLapseAfter = 20 * time.Second, 35 * time.Second
	// askTurnsEvery bounds how often a run hands turns on, and how often one that waits looks again.
	askTurnsEvery = time.Second
)

// queued is a run's place in the queue for each workload.
type queued struct {
	// Tickets has the resourceVersion of the write that first named the workload. It is empty in that write itself.
	Tickets map[string]string `json:"tickets"`
	// Renewed changes with every write, so that others see that the run is alive.
	Renewed time.Time `json:"renewed"`
}

// Turns lets runs that share a workload move it one after the other. A run may write only its own record, so it
// names the workload there and then lists the others. Whoever wrote earlier shows in that list, and goes first.
type Turns struct {
	journal *Journal
	now     func() time.Time

	// granted has the workloads whose turn is this run's, and ahead the plan that goes first for each of the others.
	granted map[string]bool
	ahead   map[string]string
	// rivalTickets has, by plan, those of the other runs when the records were last listed.
	rivalTickets map[string]map[string]string
	listed       time.Time
	// seen has when each other plan's record was first seen at its present version.
	seen map[string]sighting
}

type sighting struct {
	version string
	at      time.Time
}

// NewTurns returns the turns of a run that has none yet.
func NewTurns(journal *Journal, now func() time.Time) *Turns {
	return &Turns{journal: journal, now: now, granted: map[string]bool{}, seen: map[string]sighting{}}
}

// Ahead returns the plan that goes first for each workload whose turn is not this run's.
func (t *Turns) Ahead() map[string]string { return t.ahead }

// InLine names the other plans that have queued for the key.
func (t *Turns) InLine(key string) (plans []string) {
	for name, tickets := range t.rivalTickets {
		if tickets[key] != "" {
			plans = append(plans, name)
		}
	}
	return plans
}

// Want queues for these workloads and gives up any others. It reports whether the turn of one has just come.
func (t *Turns) Want(ctx context.Context, workloads []string) (gained bool, err error) {
	if err := t.store(ctx, workloads); err != nil {
		return false, err
	}
	waiting := slices.DeleteFunc(slices.Clone(workloads), func(key string) bool { return t.granted[key] })
	asked := !slices.ContainsFunc(waiting, func(key string) bool { return t.ahead[key] == "" })
	if len(waiting) == 0 || asked && t.now().Sub(t.listed) < askTurnsEvery {
		return false, nil
	}
	records, err := t.journal.Store.ListUnfinished(ctx)
	if err != nil {
		return false, err
	}
	t.listed = t.now()
	t.rivalTickets = t.rivals(records.Unfinished())
	t.ahead = firstInLine(t.journal.Record.Turns.Tickets, waiting, t.rivalTickets)
	for _, key := range waiting {
		if t.ahead[key] == "" {
			t.granted[key], gained = true, true
		}
	}
	return gained, nil
}

// store brings the record's tickets up to date. A ticket that is no longer wanted may stay for a moment, which saves writes.
func (t *Turns) store(ctx context.Context, workloads []string) error {
	record, now := t.journal.Record, t.now()
	held := cmp.Or(record.Turns, &queued{})
	age := now.Sub(held.Renewed)
	tickets, added := map[string]string{}, false
	for _, key := range workloads {
		if ticket := held.Tickets[key]; ticket != "" && age < turnsValidFor {
			tickets[key] = ticket
		} else {
			tickets[key], added = "", true
			delete(t.granted, key)
			delete(t.ahead, key)
		}
	}
	dropped := len(tickets) < len(held.Tickets) && (age >= askTurnsEvery || len(tickets) == 0)
	if !added && !dropped && (age < renewTurnsEvery || len(tickets) == 0) {
		return nil
	}
	record.Turns = (&queued{Tickets: tickets, Renewed: now.UTC()})
	if len(tickets) == 0 {
		record.Turns = nil
	}
	if err := t.journal.Checkpoint(ctx); err != nil {
		return err
	}
	for key, ticket := range tickets {
		tickets[key] = cmp.Or(ticket, record.version)
	}
	return nil
}

// Release gives up every turn. Others see that at the record's next checkpoint.
func (t *Turns) Release() { t.journal.Record.Turns = nil }

// rivals returns, by plan, the tickets of the other runs that are alive.
func (t *Turns) rivals(records map[string]Stored) map[string]map[string]string {
	rivals := map[string]map[string]string{}
	for name, other := range records {
		if name == t.journal.Plan || other.Record == nil || other.Record.State != event.StateRunning || other.Record.Turns == nil {
			continue
		}
		if t.seen[name].version != other.Version {
			t.seen[name] = sighting{other.Version, t.now()}
		}
		if t.now().Sub(t.seen[name].at) >= turnsLapseAfter {
			continue
		}
		rivals[name] = map[string]string{}
		for key, ticket := range other.Record.Turns.Tickets {
			rivals[name][key] = cmp.Or(ticket, other.Version)
		}
	}
	return rivals
}

// firstInLine returns, for each of the workloads, the plan with the oldest ticket, unless that is our own.
func firstInLine(own map[string]string, workloads []string, rivals map[string]map[string]string) map[string]string {
	ahead := map[string]string{}
	for _, key := range workloads {
		oldest := own[key]
		for name, tickets := range rivals {
			if order, err := resourceversion.CompareResourceVersion(tickets[key], oldest); err == nil && order < 0 {
				ahead[key], oldest = name, tickets[key]
			}
		}
	}
	return ahead
}
