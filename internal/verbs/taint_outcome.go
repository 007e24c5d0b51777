package verbs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/plan"
)

// Verify refuses plans that would leave the node with other taints than were asked for.
func (c *TaintChanges) Verify(node *corev1.Node, plans []*plan.Plan) error {
	got, ok := playPlans(node, plans)
	if !ok {
		return nil
	}
	want := c.outcome(node)
	if gotText, wantText := taintsText(got.Spec.Taints), taintsText(want); gotText != wantText {
		return fmt.Errorf("%s would end with %s, where kubectl would leave %s; nothing was changed\n"+
			"taintctl gives a key one value, and a hard effect takes the place of PreferNoSchedule. "+
			"Name each effect that is to stay with its new value, remove the others as KEY:EFFECT-, and add PreferNoSchedule by a command of its own, without --name",
			node.Name, gotText, wantText)
	}
	return nil
}

// playPlans makes the plans' edits to a copy of the node. It gives up at a conflict or a damaged mark, which the check reports.
func playPlans(node *corev1.Node, plans []*plan.Plan) (_ *corev1.Node, ok bool) {
	for _, p := range plans {
		run := mark.Run{ID: fmt.Sprint("play-", len(node.Annotations[mark.Prefix+p.Name]))}
		played, conflict, err := nodeedit.Edits{Plan: p}.Play(node, p.Waves([]string{node.Name}), run)
		if err != nil || conflict != nil {
			return nil, false
		}
		node = played
	}
	return node, true
}

// outcome is the taints that kubectl would leave on the node, but for the differences that the manual lists:
// NoExecute comes and goes with a NoSchedule, and a hard effect takes the place of a PreferNoSchedule that was there.
func (c *TaintChanges) outcome(node *corev1.Node) []corev1.Taint {
	has := func(list []corev1.Taint, key string, effects ...corev1.TaintEffect) bool {
		return slices.ContainsFunc(list, func(t corev1.Taint) bool { return t.Key == key && slices.Contains(effects, t.Effect) })
	}
	const hard, evicts = corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute
	added := slices.Clone(c.add)
	for _, t := range c.add {
		if t.Effect == evicts && !has(c.add, t.Key, hard) && !has(c.remove, t.Key, hard) {
			added = append(added, corev1.Taint{Key: t.Key, Value: t.Value, Effect: hard})
		}
	}
	return append(slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool {
		return has(added, t.Key, t.Effect) || has(c.remove, t.Key, t.Effect, "") ||
			t.Effect == corev1.TaintEffectPreferNoSchedule && has(added, t.Key, hard, evicts) ||
			has(c.remove, t.Key, evicts) && nodeedit.IsCompanion(node, t)
	}), added...)
}

func taintsText(taints []corev1.Taint) string {
	texts := make([]string, len(taints))
	for i := range taints {
		texts[i] = taints[i].ToString()
	}
	slices.Sort(texts)
	return cmp.Or(strings.Join(texts, " "), "no taint")
}
