package precheck

import (
	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/words"
)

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
		detail: []string{"it next opens " + words.Moment(window.Next(sim.Now))},
		fix:    "start the rollout inside the window, or give it --wait.",
	})
}
