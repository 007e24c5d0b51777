package tui

import "slices"

// dashboard is the screen of a run under way, rolling back or ended.
func (c canvas) dashboard(height int) []string {
	top := c.status()
	body := c.compactPanels
	if c.roomy() {
		body = c.roomyPanels
	}
	return slices.Concat(top, body().draw(height-len(top)))
}

// compactPanels shows Pending pods and the scheduler's events only while there are any.
func (c canvas) compactPanels() box {
	const gap = 3
	var boxes []box
	if c.preview != nil && c.phase != rollingBack {
		left := c.width * 3 / 5
		boxes = append(boxes, beside(c.stepsPanel(left), c.gatesPanel(c.width-left-gap), left, gap))
	}
	boxes = append(boxes, c.nodesPanel())
	if len(c.gates.Pending) > 0 {
		boxes = append(boxes, c.pendingPanel(c.width))
	}
	if len(c.quotes) > 0 && c.phase == running && c.troubled() {
		// They say more than the activity would, and there is no room for both.
		return stack(1, append(boxes, filling(c.quotesPanel(c.width, 2)))...)
	}
	return stack(1, append(boxes, c.activityPanel(c.width))...)
}

func (c canvas) roomyPanels() box {
	const gap = 1
	left := c.width / 2
	right := c.width - left - gap
	var side []box
	if len(c.gates.Pending) > 0 {
		side = append(side, c.pendingPanel(right))
	}
	if len(c.quotes) > 0 {
		side = append(side, c.quotesPanel(right, 6))
	}
	if n := c.selected(); len(n.output) > 0 {
		side = append(side, c.outputPanel(n, right))
	}
	side = append(side, c.nodePanel(right))
	bottom := beside(c.activityPanel(left), stack(0, side...), left, gap)
	if c.preview == nil {
		return stack(0, c.nodesPanel(), bottom)
	}
	return stack(0, beside(c.stepsPanel(left), c.gatesPanel(right), left, gap), c.nodesPanel(), bottom)
}
