package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/words"
)

// nodeOut is a hold for maintenance, as clean text.
type nodeOut struct{ node, age, reason, giveBack, by string }

// NodesOut lists the nodes that are out of service, and nothing if there is none. A lasting taint takes no node out.
func NodesOut(holds []event.Hold, i Invocation, now time.Time) []Line {
	var all []nodeOut
	for _, hold := range holds {
		if hold.Lasting {
			continue
		}
		out := nodeOut{
			node: Clean(strings.TrimSpace(hold.Node + " " + strings.Join(hold.Devices, ","))), age: "-",
			reason: holdReason(hold), giveBack: i.giveBack(hold, holds), by: Clean(cmp.Or(hold.By, "-")),
		}
		if !hold.Since.IsZero() {
			out.age = Duration(max(0, now.Sub(hold.Since)).Truncate(time.Second))
		}
		all = append(all, out)
	}
	switch {
	case len(all) == 0:
		return nil
	// Beside a cloud's node names, the command would wrap where it cannot be copied.
	case slices.ContainsFunc(all, func(out nodeOut) bool { return len(out.node) > ShortName }):
		return nodesOutStacked(all)
	default:
		return nodesOutTable(all)
	}
}

func nodesOutTable(all []nodeOut) []Line {
	rows := [][]string{{"NODE", "OUT FOR", "REASON", "TO GIVE IT BACK", "BY"}}
	for _, out := range all {
		rows = append(rows, []string{out.node, out.age, out.reason, out.giveBack, out.by})
	}
	return append(indented("", columns(rows)), Line{})
}

func nodesOutStacked(all []nodeOut) (lines []Line) {
	for _, out := range all {
		lines = append(lines, Line{Text: out.node})
		lines = append(lines, indented("  ", columns([][]string{{"Out for", out.age}, {"Reason", out.reason}, {"By", out.by}}))...)
		lines = append(lines, indented("  ", []string{"To give it back:", "  " + out.giveBack})...)
		lines = append(lines, Line{})
	}
	return lines
}

// NodeStatus says what keeps pods off one node, and how to end each of those holds.
func NodeStatus(node string, holds []event.Hold, i Invocation, now time.Time) []Line {
	if len(holds) == 0 {
		return labelled("Node", Clean(node)+" is open: it has no cordon, and no plan keeps pods off it")
	}
	all := [][]Line{labelled("Node", Clean(node)+" "+serviceState(holds))}
	for _, hold := range holds {
		all = append(all, i.holdLines(hold, holds, now))
	}
	return paragraphs(all...)
}

func serviceState(holds []event.Hold) string {
	ofDevices := func(hold event.Hold) bool { return len(hold.Devices) > 0 }
	switch {
	case slices.ContainsFunc(holds, func(hold event.Hold) bool { return !hold.Lasting && !ofDevices(hold) }):
		return "is out of service"
	case slices.ContainsFunc(holds, ofDevices):
		return "is in service, but for some of its devices"
	default:
		return "is in service, for the pods that tolerate its lasting taints"
	}
}

func (i Invocation) holdLines(hold event.Hold, all []event.Hold, now time.Time) []Line {
	lines := labelled("Reason", holdReason(hold))
	if len(hold.Devices) > 0 {
		lines = append(labelled("Device", Clean(strings.Join(hold.Devices, ", "))), lines...)
	}
	if hold.Plan != "" {
		lines = append(lines, labelled("Plan", Clean(hold.Plan+"  run "+hold.Run+"; the plan's state is "+string(hold.State)))...)
	}
	if hold.By != "" {
		lines = append(lines, labelled("By", Clean(hold.By))...)
	}
	if !hold.Since.IsZero() {
		lines = append(lines, labelled("Since", moment(hold.Since, now))...)
	}
	if !hold.RebootDue.IsZero() {
		lines = append(lines, labelled("Reboot", "still due; nothing opens the node before it, or before "+words.Moment(hold.RebootDue.In(now.Location())))...)
	}
	return append(lines, offer("To give it back", i.giveBack(hold, all))...)
}

func holdReason(hold event.Hold) string {
	failed := "the hook of plan " + hold.Plan + " did not succeed"
	switch {
	case hold.Plan == "":
		return "cordoned, not by taintctl"
	case hold.UnfinishedHook && hold.Reason != "":
		return Clean(failed + " (" + words.OneLine(hold.Reason) + ")")
	case hold.UnfinishedHook:
		return Clean(failed)
	case hold.InHook:
		return Clean("a hook of plan " + hold.Plan + " is under way")
	case hold.Reason != "":
		return Clean(words.OneLine(hold.Reason))
	}
	return Clean("plan " + hold.Plan)
}

// giveBack is the command that ends the hold. A run that a process drives must be ended first.
func (i Invocation) giveBack(hold event.Hold, all []event.Hold) string {
	otherCordon := slices.ContainsFunc(all, func(other event.Hold) bool { return other.Node == hold.Node && other.Plan == "" })
	switch {
	case hold.InHook:
		// An abort would cut the hook short, and leave the node closed.
		return i.Command("status", hold.Plan, "--watch")
	case hold.State == event.StateRunning || hold.State == event.StatePaused:
		return i.Command("abort", hold.Plan)
	case hold.UnfinishedHook:
		// Whether to run the hook again is for the operator, and the plan's status gives both ways.
		return i.Command("status", hold.Plan)
	case len(hold.Devices) > 0:
		return i.Command("restore", hold.Node, "--device", strings.Join(hold.Devices, ","))
	case hold.Lasting:
		return i.Command("rollback", hold.Plan, "--run", hold.Run)
	case otherCordon:
		return i.Command("restore", hold.Node, "--uncordon")
	}
	return i.Command("restore", hold.Node)
}
