package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/report"
)

// labelWidth lines the status up with the preview and the summary.
const labelWidth = 10

// header names the plan and, above all, the cluster.
func (c canvas) header() string {
	left := c.accent.bold().of("taintctl")
	if c.name != "" {
		left += "  " + c.plain.bold().of(c.name)
	}
	var taints []string
	for _, taint := range c.taints() {
		taints = append(taints, taint.String())
	}
	left += "  " + c.dim.of(strings.Join(taints, ", "))
	context := cmp.Or(c.cluster.Context, c.cluster.Server)
	if context == "" {
		return left
	}
	right := c.dim.of("context ") + c.hard.badge(shorten(context, max(c.width/2-12, c.width-cells(left)-12)))
	if c.roomy() {
		facts := c.dim.of(c.cluster.Server+"  "+c.cluster.Version+"  "+words.Count(c.cluster.Nodes, "node")) + "   "
		if cells(left+facts+right)+2 <= c.width {
			right = facts + right
		}
	}
	return apart(left, right, c.width)
}

// status answers, in this order: where are we, is anything hurt, and what are we waiting for.
// Its height changes as little as it can, so that what is below it stays put.
func (c canvas) status() []string {
	lines := []string{c.headline()}
	if c.phase == ended {
		return slices.Concat(lines, c.outcome(), []string{""})
	}
	rows := 2
	if c.roomy() {
		rows = 3
	}
	if c.rollback != nil {
		// The gates have had their say, and it is the cause.
		cause := atMost(c.cause(c.rollback.Cause), rows+2, c.width)
		return slices.Concat(lines, cause, []string{c.progress()}, block(c.waits(rows), c.width, rows+1))
	}
	// The last line is a gap, unless the gates have much to say.
	return slices.Concat(lines, []string{c.progress()}, block(slices.Concat(c.health(), c.waits(rows)), c.width, rows+2))
}

func (c canvas) label(text string) string { return fit(c.dim.of(text), labelWidth) }

func (c canvas) headline() string {
	in, word := c.standing()
	badge, where, clock := fit(in.badge(word), max(labelWidth, len(word)+3)), "", ""
	if c.begun() && c.phase != ended {
		clock = c.dim.of(seconds(c.elapsed(c.now)) + " elapsed")
	}
	switch {
	case c.phase == ended:
		where = c.plain.of(report.Headline(*c.result).Text)
	case c.phase == rollingBack:
		where = c.plain.of("undoing this run's changes, newest first")
	case c.steps.wave != nil:
		where = c.plain.bold().of(c.place()) + "  "
		wave := report.Wave(*c.steps.wave)
		if c.pause == event.PauseHolding && c.steps.done > c.steps.wave.Index {
			wave = "after " + wave
		}
		where += c.plain.of(c.sentence(wave, c.width-cells(badge+where+clock)-2))
	}
	return apart(badge+where, clock, c.width)
}

// place counts batches inside an each, which is often a plan's only step.
func (c canvas) place() string {
	w := c.steps.wave
	if i := c.steps.current(); w.Batch > 0 && i >= 0 {
		return fmt.Sprintf("Batch %d of %d", w.Batch, max(w.Batch, len(c.steps.list[i].rounds)))
	}
	return fmt.Sprintf("Step %d of %d", w.Step+1, len(c.preview.Plan.Steps))
}

// standing is the run in one word.
func (c canvas) standing() (ink, string) {
	switch {
	case c.phase == ended:
		head := report.Headline(*c.result)
		_, word, _ := strings.Cut(strings.TrimSuffix(head.Head, ": "), " ")
		return c.tone(head.Tone), strings.ToUpper(word)
	case c.phase == rollingBack:
		return c.bad, "ROLLING BACK"
	case c.phase != running:
		return c.accent, "STARTING"
	case c.pause == event.PauseHolding:
		return c.warn, "PAUSED"
	case c.pause == event.PauseRequested:
		return c.warn, "PAUSING"
	default:
		return c.accent, "RUNNING"
	}
}

func (c canvas) outcome() []string {
	// The headline is drawn already, and the whole summary follows in the scrollback.
	result := *c.result
	var cause []string
	if result.Cause != nil {
		cause, result.Cause = c.cause(*result.Cause), nil
	}
	lines := report.Outcome(result)[1:]
	rest := c.prose(lines, c.width)
	// A long cause must not hide what is left changed.
	cause = atMost(cause, max(c.height/4, c.height/2-len(rest)), c.width)
	return slices.Concat(atMost(slices.Concat(cause, rest), c.height/2, c.width), c.next())
}

// next says what to type after a run that needs the operator. Half a command is worse than none, so it gives all or nothing.
func (c canvas) next() []string {
	if c.result.Outcome != event.Stopped && c.result.Outcome != event.Partial {
		return nil
	}
	next := c.invocation.Next(*c.result)
	// Wrapped before its --context, a command would be whole for another cluster.
	wraps := slices.ContainsFunc(next, func(l report.Line) bool { return l.Paste && len(c.prose([]report.Line{l}, c.width)) > 1 })
	lines := c.prose(next, c.width)
	if wraps || len(lines) > c.height/3 {
		return nil
	}
	return lines
}

func (c canvas) cause(cause event.Cause) []string {
	var lines []string
	head, in := c.label("Cause")+c.bad.of(report.GlyphBad+" "), c.bad.bold()
	for _, text := range report.CleanLines(cause.Message) {
		lines = append(lines, hang(head, text, in, c.width)...)
		head, in = spaces(labelWidth+2), c.plain
	}
	return lines
}

// progress has a count only in a rollback. Otherwise the headline has the one count.
func (c canvas) progress() string {
	done, total, note := c.steps.done, c.steps.total, ""
	switch left := c.steps.timeLeft(c.now); {
	case c.rollback != nil:
		done, total = c.restored()
		note = fmt.Sprintf("%d of %s", done, words.Count(total, "node"))
	case c.undo != nil:
		total, note = 1, words.Count(len(c.undo.Nodes), "node")
	case left >= time.Second && !c.heldUp():
		note = "about " + seconds(left) + " left in this step"
	}
	if note != "" {
		note = "  " + c.plain.of(note)
	}
	in, _ := c.standing()
	return c.label("Progress") + c.bar(in, share(done, total), c.width-labelWidth-cells(note)) + note
}

// heldUp reports whether the earlier batches say nothing of this one, so that only the wait's deadline applies.
func (c canvas) heldUp() bool {
	timesOut := len(c.waiting.Waits) > 0 && !report.EndsWell(c.waiting.Waits[0])
	return c.paused() || timesOut && c.steps.pace.overdue(c.now)
}

// health gives the worst of the gates, and counts the pods that the run has touched.
func (c canvas) health() []string {
	head, detail := c.dim.of("no word from the gates yet"), ""
	switch gates := worstFirst(c.gates.Gates); {
	case len(gates) == 0 && c.undo != nil:
		return nil
	case len(gates) == 0:
	case gates[0].State == checks.GateClean:
		head = c.good.of(report.GlyphGood + " all gates clean")
	default:
		in, glyph := c.gateLook(gates[0].State)
		head, detail = in.bold().of(fmt.Sprintf("%s %s %s  ", glyph, gates[0].Name, gates[0].State)), gates[0].Detail
		if !c.roomy() && c.waitsForGate() {
			// The wait says it in other words, and lines are scarce.
			detail = ""
		}
	}
	var pods string
	// A follower hears only of the latest pods.
	if !c.following {
		pods = c.dim.of(words.Count(c.nodes.moved, "pod") + " moved")
	}
	if n := blamed(c.gates.Pending); n > 0 {
		pods = c.warn.bold().of(words.Count(n, "pod") + " Pending")
	}
	detail = c.nodes.names.inSentence(detail, c.width-labelWidth-cells(head))
	lines := atMost(hangAt(labelWidth+2, c.label("Health")+head, detail, c.plain, c.width), 2, c.width)
	if cells(lines[len(lines)-1])+2+cells(pods) > c.width {
		return lines
	}
	return c.annotate(lines, pods, 0, len(lines))
}

const pressToContinue = "for you: press c to continue"

// waits says in so many rows what the run waits for, and for how much longer.
func (c canvas) waits(rows int) []string {
	label, waits := c.label("Waiting"), c.waiting.Waits
	if len(waits) == 0 {
		return []string{label + c.dim.of(c.idle())}
	}
	glyph := c.warn.of(report.GlyphWait + " ")
	first := "for " + waits[0].Message
	if waits[0].Reason == event.ReasonOperator {
		first = pressToContinue
	}
	room, note := c.width-cells(label+glyph), c.countdown()
	first = c.nodes.names.inSentence(first, room-cells(note)-2)
	lines := atMost(hang(label+glyph, first, c.plain.bold(), c.width), rows, c.width)
	for waits = waits[1:]; len(waits) > 0 && len(lines) < rows; waits = waits[1:] {
		lines = append(lines, spaces(labelWidth)+glyph+c.plain.of(c.nodes.names.inSentence("for "+waits[0].Message, room-cells(note)-2)))
	}
	if len(waits) > 0 {
		return c.annotate(lines, c.dim.of(fmt.Sprintf("+%d more  ", len(waits)))+note, len(lines)-1, rows)
	}
	return c.annotate(lines, note, 0, rows)
}

// annotate puts a note at the end of the first line, from the one given, that has room for it.
// If none has, the last of the rows makes room.
func (c canvas) annotate(lines []string, note string, from, rows int) []string {
	lines = block(lines, c.width, rows)
	i := from
	for i < rows-1 && cells(lines[i])+2+cells(note) > c.width {
		i++
	}
	lines[i] = apart(lines[i], note, c.noteEdge(cells(lines[i])+2+cells(note)))
	return lines
}

// noteEdge is where a note ends on a line that needs so many cells. The far edge of a wide screen is too far for the eye.
func (c canvas) noteEdge(need int) int {
	if c.roomy() {
		return min(c.width, max(c.width/2, need))
	}
	return c.width
}

func (c canvas) idle() string {
	switch c.pause {
	case event.PauseRequested:
		return "for a safe point to pause at"
	case event.PauseHolding:
		return pressToContinue
	default:
		return "–"
	}
}

// countdown tells a wait that ends well at its deadline from one that ends badly.
func (c canvas) countdown() string {
	w := c.waiting
	if w.Deadline.IsZero() {
		return ""
	}
	left := max(0, w.Deadline.Sub(c.now)+time.Second-1)
	if report.EndsWell(w.Waits[0]) {
		return c.bar(c.good, share(c.now.Sub(w.Since), w.Deadline.Sub(w.Since)), 10) + " " + c.plain.bold().of(seconds(left)+" left")
	}
	in := c.dim
	if left < time.Minute {
		in = c.warn
	}
	return in.of("times out in " + seconds(left))
}
