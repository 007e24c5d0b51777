package mark

import (
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// The plans of the taint command had names of this shape, and at least this many waves before the one that wrote NoExecute.
var generatedTaintName = regexp.MustCompile(`^taint-[0-9a-f]{8}$`)

const wavesBeforeNoExecute = 4

// migrate fills in Purpose and Companion for the runs of releases that stored neither.
// Only the record can tell endsInUntaint; without it, a taint or label that could be either is taken to last.
func (m *Mark) migrate(plan string, endsInUntaint bool) {
	for i := range m.Runs {
		run := &m.Runs[i]
		if run.Purpose != "" {
			continue
		}
		run.Purpose = Lasting
		if endsInUntaint || m.showsMaintenance(run) {
			run.Purpose = Maintenance
		}
		run.Companion = m.showsTaintCommand(plan, run)
	}
}

func (m *Mark) showsMaintenance(run *Run) bool {
	// A drain kept autoscalers from its node, by an annotation, when an untaint was to follow.
	protected := added(run.Changes, func(s Slot) bool { return s.Field == Annotation })
	outOfService := added(run.Changes, func(s Slot) bool { return s.Key == corev1.TaintNodeOutOfService })
	cordoned := added(run.Changes, func(s Slot) bool { return s.Field == Cordon })
	dedicates := added(m.Net(), Slot.canLast)
	return protected || outOfService || cordoned && !dedicates
}

func (m *Mark) showsTaintCommand(plan string, run *Run) bool {
	// The command had no flag for any of these.
	fromFile := m.Owner != "" || m.ReviewBy != "" || m.Protects != "" || len(m.Intended) > 0 || len(m.Exceptions) > 0 ||
		added(run.Changes, func(s Slot) bool { return s.Field == Cordon || s.Field == Label })
	evicts := added(run.Changes, func(s Slot) bool { return s.Effect == corev1.TaintEffectNoExecute })
	return generatedTaintName.MatchString(plan) && !fromFile && evicts && run.Wave >= wavesBeforeNoExecute
}

func added(changes []Change, to func(Slot) bool) bool {
	return slices.ContainsFunc(changes, func(c Change) bool { return c.After != nil && to(c.Slot) })
}
