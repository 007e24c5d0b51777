package executor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/internal/mark"
)

// State is where a run stands.
type State string

// The states of a run. The last two are finished.
const (
	StateRunning     State = "running"
	StatePaused      State = "paused"
	StateRollingBack State = "rolling-back"
	// StateInterrupted is a run whose process died.
	StateInterrupted State = "interrupted"
	StateStopped     State = "stopped"
	// StateUnknown is a plan that has marks on nodes but no readable record.
	StateUnknown    State = "unknown"
	StateSucceeded  State = "succeeded"
	StateRolledBack State = "rolled-back"
)

// Finished reports whether the run has let go of its nodes.
func (s State) Finished() bool { return s == StateSucceeded || s == StateRolledBack }

// Status describes the latest run of a plan.
type Status struct {
	Name  string `json:"name"`
	Run   string `json:"run"`
	State State  `json:"state"`
	// By is who last drove it.
	By      string    `json:"by"`
	Started time.Time `json:"started"`
	Updated time.Time `json:"updated"`
	Taints  []string  `json:"taints"`
	Targets int       `json:"targets"`
	// Wave counts from 1 to Waves, and Step describes it.
	Wave  int    `json:"wave"`
	Waves int    `json:"waves"`
	Step  string `json:"step"`
	// Waiting is what a live run waits for, and Cause why one stopped or was rolled back.
	Waiting *Waiting `json:"waiting,omitempty"`
	Cause   *Cause   `json:"cause,omitempty"`
	// Changed has the run's changes that are in place; for one that found its work done, those of the run that did it.
	Changed         []NodeChanges `json:"changed"`
	Done            []string      `json:"done,omitempty"`
	UnfinishedHooks []string      `json:"unfinishedHooks,omitempty"`
	Moved           int           `json:"moved"`
}

// Runs describes the latest run of every plan, by name.
func Runs(ctx context.Context, c Config) ([]Status, error) {
	s := newSession(c, "", func(EventData) {})
	if _, err := s.reach(ctx); err != nil {
		return nil, err
	}
	records, err := s.store.list(ctx, s.store.namespace)
	if err != nil {
		return nil, err
	}
	list, err := fetch(ctx, s.api, func(ctx context.Context) (*corev1.NodeList, error) {
		return c.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	})
	if err != nil {
		return nil, fmt.Errorf("listing the nodes: %w", err)
	}
	marked := map[string][]*corev1.Node{}
	for i := range list.Items {
		for _, name := range mark.Plans(&list.Items[i]) {
			marked[name] = append(marked[name], &list.Items[i])
			if _, ok := records[name]; !ok {
				records[name] = stored{}
			}
		}
	}

	statuses := []Status{}
	for _, name := range slices.Sorted(maps.Keys(records)) {
		found := records[name]
		if found.record == nil {
			statuses = append(statuses, describeMarks(name, s.store.namespace, found, marked[name]))
			continue
		}
		var lease *coordinationv1.Lease
		if found.unfinished() {
			// A role that is made for one plan cannot read the others' locks.
			if lease, err = newSession(c, name, s.publish).readLease(ctx); err != nil && !apierrors.IsForbidden(err) {
				return nil, err
			}
		}
		status := describe(name, found.record, lease, marked[name])
		if found.unfinished() && lease == nil {
			status.State = found.record.State
		}
		statuses = append(statuses, status)
	}
	return statuses, nil
}

// describe reads a run's status from its record, its Lease (nil for none) and its nodes.
func describe(name string, r *record, lease *coordinationv1.Lease, nodes []*corev1.Node) Status {
	slices.SortFunc(nodes, byName)
	// A run that found its work done leaves the changes of the one before, which are what a rollback undoes.
	author := r.Run
	if r.State == StateSucceeded {
		author = cmp.Or(r.LastChange, r.Run)
	}
	status := Status{
		Name: name, Run: r.Run, State: r.State, By: r.By, Started: r.Started, Updated: r.Updated, Cause: r.Cause,
		Taints: []string{}, Targets: len(r.Targets), Changed: changesOf(nodes, name, author), Done: r.done(), Moved: r.Moved,
	}
	wave := max(r.Wave, r.FailedIn)
	switch active, pulse := r.State == StateRunning || r.State == StateRollingBack, beatOf(lease); {
	case active && looksHeld(lease):
		status.Waiting, status.Updated = pulse.Waiting, lease.Spec.RenewTime.Time
		if r.State == StateRunning && pulse.Pause == PauseHolding {
			status.State = StatePaused
		}
		// The record of a run that is paused between waves is at the next one already.
		if pulse.Wave != nil && (*pulse.Wave > wave || status.State == StatePaused) {
			wave = *pulse.Wave
		}
	case active:
		status.State = StateInterrupted
		fallthrough
	default:
		status.UnfinishedHooks = r.hooksToRetry()
	}
	if p, err := r.plan(); err == nil {
		for _, t := range p.Taints {
			status.Taints = append(status.Taints, t.String())
		}
		if waves := p.Waves(r.Targets); len(waves) > 0 {
			wave = min(wave, len(waves)-1)
			status.Wave, status.Waves, status.Step = wave+1, len(waves), waves[wave].Action.String()
		}
	}
	return status
}

// describeMarks says what can be known of a plan from the nodes alone.
func describeMarks(name, namespace string, found stored, nodes []*corev1.Node) Status {
	status := Status{Name: name, State: StateUnknown, Taints: []string{}, Targets: len(nodes)}
	why := fmt.Sprintf("namespace %s has no record of this plan; a rollback works from the nodes' annotations", namespace)
	for _, node := range nodes {
		m, _ := mark.Read(node, name)
		if m == nil || len(m.Runs) == 0 {
			continue
		}
		if latest := m.Runs[len(m.Runs)-1]; latest.Started.After(status.Started) {
			status.Run, status.Started, status.Updated = latest.ID, latest.Started, latest.Started
		}
		if m.StateNamespace != "" && m.StateNamespace != namespace {
			why = "its record is elsewhere: pass --state-namespace " + m.StateNamespace
		}
	}
	if found.unreadable != nil {
		why = found.unreadable.Error()
	}
	status.Cause, status.Changed = because(ReasonRecord, why), changesOf(nodes, name, status.Run)
	return status
}

func byName(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) }
