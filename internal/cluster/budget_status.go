package cluster

import "cmp"

// RecountBudgets gives these budgets the status that their controller would.
func (s *Snapshot) RecountBudgets(budgets map[Key]bool) {
	if len(budgets) == 0 {
		return
	}
	selected := map[Key][]*Pod{}
	for pod := range s.Pods() {
		for _, b := range s.BudgetsOf(pod) {
			if k := (Key{b.Namespace, b.Name}); budgets[k] {
				selected[k] = append(selected[k], pod)
			}
		}
	}
	for k := range budgets {
		b := *s.budgets.items[k]
		s.count(&b.Budget, selected[k])
		s.budgets.put(k, &b)
	}
}

func (s *Snapshot) count(b *Budget, pods []*Pod) {
	b.Observed, b.Disrupted, b.Healthy = true, nil, 0
	scale, counted := 0, map[Ref]bool{}
	for _, pod := range pods {
		if pod.Serving() {
			b.Healthy++
		}
		switch w := s.WorkloadOf(pod); {
		case w.Kind == KindPod, w.Kind == KindDaemonSet, w.Kind == KindJob, w.Kind == KindCronJob:
			// These have no scale subresource for the controller to ask.
		case w.DesiredReplicas < 0:
			scale++
		case !counted[w.Ref]:
			scale, counted[w.Ref] = scale+w.DesiredReplicas, true
		}
	}
	switch amount := cmp.Or(b.MaxUnavailable, b.MinAvailable); {
	case amount == nil:
		b.Expected, b.Desired = 0, 0
	case b.MaxUnavailable != nil:
		b.Expected, b.Desired = scale, max(0, scale-scaled(amount, scale, true))
	case amount.StrVal != "":
		b.Expected, b.Desired = scale, scaled(amount, scale, true)
	default:
		b.Expected, b.Desired = len(pods), amount.IntValue()
	}
	if b.Allowed = max(0, b.Healthy-b.Desired); b.Expected == 0 {
		b.Allowed = 0
	}
}
