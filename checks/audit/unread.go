package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/conventions"
)

// checkDevicesRead says what could not be judged of a workload, because its devices could not be found.
func (a *auditor) checkDevicesRead(w *auditedWorkload, uses []*poolUse) {
	selection := a.index.selectedBy(w.next)
	if !selection.devicesUnknown {
		return
	}
	unread := a.index.devices.Unread()
	var question string
	switch {
	case slices.ContainsFunc(uses, func(use *poolUse) bool { return use.pinning == PinnedUnknown && use.judges(w) && use.uninvited() }):
		question = "whether they are why it sits on nodes that are kept for others"
	case len(unread) > 0 && a.mayBeShutOut(w, selection):
		question = "whether taints keep it from their nodes"
	default:
		return
	}
	fix := "see that its resource claims exist, and that a driver publishes devices for them."
	if len(unread) > 0 {
		fix = "let taintctl list " + strings.Join(unread, ", ") + ", or add them to the snapshot."
	}
	a.add(w, checks.Finding{
		Code:    checks.Unchecked,
		Message: fmt.Sprintf("%s asks for a driver's devices, and it is not known %s", w.Top, question),
		Fix:     fix,
	})
}

// mayBeShutOut is false if checkAccess has found that it is, wherever its devices are.
func (a *auditor) mayBeShutOut(w *auditedWorkload, selection *selectedNodes) bool {
	return w.scheduledAgain() && len(a.excludedFrom(w, selection)) == 0 && slices.ContainsFunc(selection.pools, func(p *nodePool) bool {
		return a.views[p] != nil && !p.has(conventions.RoleSystem) && len(untoleratedOf(w.next.Spec, p.hard)) > 0
	})
}
