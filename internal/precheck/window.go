package precheck

import "github.com/taintctl/taintctl/checks"

// judgeWindow refuses to start outside the plan's window.
func (sim *simulation) judgeWindow() {
	window := sim.Plan.Window
	if window.Open(sim.Now) {
		return
	}
	g := bars
	if sim.WindowWarns {
		g = warns
	}
	sim.found.raiseGeneral(checks.OutsideWindow, g, nil, wording{
		says:   "The plan's window, " + window.String() + ", is closed",
		detail: []string{"it next opens " + window.Next(sim.Now).Format("Mon 2 Jan 15:04 MST")},
		fix:    "start the rollout inside the window, or give it --wait.",
	})
}
