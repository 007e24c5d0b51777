package tui

import (
	"image/color"
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/plan"
)

var styling = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// checkBounds fails unless the screen fits its terminal and holds nothing but text and styles.
func checkBounds(t *testing.T, s *scene) {
	t.Helper()
	content := s.View().Content
	lines := strings.Split(content, "\n")
	if len(lines) > s.height {
		t.Fatalf("%d lines on %dx%d:\n%s", len(lines), s.width, s.height, s.text())
	}
	for _, line := range lines {
		if ansi.StringWidth(line) > s.width || ansi.StringWidthWc(line) > s.width {
			t.Fatalf("too wide for %dx%d: %q", s.width, s.height, line)
		}
		text := styling.ReplaceAllString(line, "")
		if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf) }) {
			t.Fatalf("a control reached the screen: %q", line)
		}
	}
	if strings.Contains(content, conceal) {
		t.Fatalf("a style from outside reached the screen: %q", content)
	}
}

func someSize(r *rand.Rand) tea.WindowSizeMsg {
	most := []int{12, 90, 260}[r.IntN(3)]
	return tea.WindowSizeMsg{Width: 1 + r.IntN(most), Height: 1 + r.IntN(most/3)}
}

func someKey(r *rand.Rand) string {
	keys := strings.Fields("y p c r l v ? enter esc up down left right pgup pgdown home end")
	return keys[r.IntN(len(keys))]
}

func TestEveryScreenFitsAnyTerminal(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 1))
	for _, name := range slices.Sorted(maps.Keys(screens)) {
		s := newScene(80, 24)
		screens[name](s)
		for i := range 40 {
			s.send(someSize(r))
			if i >= 20 {
				s.keys(someKey(r))
			}
			checkBounds(t, s)
		}
	}
}

const conceal = "\x1b[8m"

func someText(r *rand.Rand) string {
	pieces := []string{
		"node", " ", "-", "shop/api", strings.Repeat("x", 70), "東京", "🚀", "👩‍👩‍👧", "❤️", "🇩🇪", "e\u0301", "\u0301", "\n", "\r", "\t", "\x00", "\x07", "\xff",
		conceal, "\x1b", "\x1b[2J", "\x1b]0;title\x07", "\x1b]8;;", "\x1bP", "\u009b31m", "\u202e", "█",
	}
	var b strings.Builder
	for range r.IntN(9) {
		b.WriteString(pieces[r.IntN(len(pieces))])
	}
	return b.String()
}

func somePreview(r *rand.Rand) event.Preview {
	text := func() string { return someText(r) }
	p := []*plan.Plan{standardPlan(), maintenancePlan()}[r.IntN(2)]
	p.Name, p.Nodes.Selector, p.Taints[0].Value = text(), text(), text()
	p.Steps = append(p.Steps, plan.Step{Kind: plan.StepRun, Command: []string{text()}})
	targets := make([]string, 1+r.IntN([]int{4, 60}[r.IntN(2)]))
	for i := range targets {
		targets[i] = text()
	}
	preview := previewOf(p, targets, checks.Finding{Code: checks.Code(text()), Severity: checks.Warning, Message: text(), Fix: text()})
	preview.Cluster = event.Cluster{Context: text(), Server: text(), Version: text()}
	preview.Moves[0].Pod, preview.Moves[0].To, preview.Stays[0].Why = text(), text(), text()
	return preview
}

func someEvent(r *rand.Rand, s *scene) event.Data {
	text := func() string { return someText(r) }
	node, wave := s.nodes.list[r.IntN(len(s.nodes.list))].name, s.waves[r.IntN(len(s.waves))]
	looks := s.theme.nodeLooks()
	cause := event.Cause{Message: text()}
	events := []event.Data{
		event.RollbackStarted{Cause: cause, Nodes: []string{node, text()}},
		event.Result{Outcome: event.Stopped, Name: text(), Cause: &cause, Changed: []event.NodeChanges{{Node: node, Kept: text()}}},
		event.Started{Run: text(), At: s.now},
		event.WaveStarted{Wave: wave},
		event.WaveFinished{Index: wave.Index},
		event.NodeChanged{Node: node, State: looks[r.IntN(len(looks))].state, Changes: []string{text()}, PodsLeft: r.IntN(200)},
		event.NodeChanged{Node: text(), State: event.NodeState(text())},
		event.PodChanged{Pod: text(), Node: node, State: event.PodEvicted},
		event.Waiting{Waits: slices.Repeat([]event.Wait{{Message: text()}}, r.IntN(6)), Since: s.now, Deadline: s.now.Add(time.Hour)},
		event.Waiting{Waits: []event.Wait{{Reason: event.ReasonSoak, Message: text()}}, Deadline: s.now.Add(-time.Hour)},
		event.GatesChanged{
			Gates:   slices.Repeat([]checks.Gate{{Name: text(), State: checks.GateHolding, Detail: text()}}, r.IntN(12)),
			Pending: slices.Repeat([]checks.PendingPod{{Pod: text(), Reason: text(), Counts: r.IntN(2) == 0}}, r.IntN(30)),
		},
		event.ClusterEvent{Object: text(), Reason: text(), Message: text()},
		event.HookOutput{Node: node, Line: text()},
		event.PauseChanged{State: event.PauseHolding},
		event.Notice{Message: text()},
	}
	// The first two end the rollout, so they come seldom.
	if r.IntN(4) > 0 {
		events = events[2:]
	}
	return events[r.IntN(len(events))]
}

func TestAnyTextFitsAnyTerminal(t *testing.T) {
	t.Parallel()
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 2))
		size := someSize(r)
		s := newScene(size.Width, size.Height).emit(somePreview(r))
		checkBounds(t, s)
		for s.keys("y"); s.phase != ended && len(s.history) < 20; {
			s.emit(someEvent(r, s)).keys(someKey(r)).send(someSize(r))
			checkBounds(t, s)
		}
	}
}

func TestWrappingLosesNoText(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	theme, solid := basicTheme(), func(s string) string { return strings.Join(strings.Fields(ansi.Strip(s)), "") }
	for range 1000 {
		text, width := someText(r), 20+r.IntN(60)
		if got, want := solid(strings.Join(hang("Fix: ", text, theme.plain, width), "")), solid("Fix:"+theme.plain.of(text)); got != want {
			t.Fatalf("%q at width %d became %q", text, width, got)
		}
	}
}

func TestEveryStateOfANodeHasItsOwnGlyph(t *testing.T) {
	seen := map[string]event.NodeState{}
	for _, look := range basicTheme().nodeLooks() {
		if other, taken := seen[look.glyph]; taken || cells(look.glyph) != 1 {
			t.Errorf("%s has %q, which is wide or belongs to %q", look.state, look.glyph, other)
		}
		seen[look.glyph] = look.state
	}
}

// The formula and the threshold are those of WCAG 2, level AA.
func TestTextHasEnoughContrast(t *testing.T) {
	luminance := func(c color.Color) float64 {
		linear := func(v uint32) float64 { return math.Pow((float64(v)/0xffff+0.055)/1.055, 2.4) }
		r, g, b, _ := c.RGBA()
		return 0.2126*linear(r) + 0.7152*linear(g) + 0.0722*linear(b) + 0.05
	}
	for background, theme := range map[color.Gray]*theme{{Y: 0x28}: darkTheme(), {Y: 0xf4}: lightTheme()} {
		for _, in := range []ink{theme.dim, theme.accent, theme.good, theme.warn, theme.bad, theme.soft, theme.hard} {
			a, b := luminance(in.style.GetForeground()), luminance(background)
			if ratio := max(a, b) / min(a, b); ratio < 4.5 {
				t.Errorf("%v on %v has a contrast of %.1f", in.style.GetForeground(), background, ratio)
			}
		}
	}
}

func BenchmarkFrameOf1000Nodes(b *testing.B) {
	s := newScene(200, 50)
	screens["1000-nodes"](s)
	for b.Loop() {
		s.View()
	}
}
