package checks

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/words"
)

// taintPart is the part of a taint that a toleration gets wrong.
type taintPart string

const (
	partKey    taintPart = "key"
	partValue  taintPart = "value"
	partEffect taintPart = "effect"
)

// nearMiss is a toleration that looks meant for a taint and does not match it.
type nearMiss struct {
	part      taintPart
	has, want string
}

// String reads like: its toleration has the value "gpus", and the taint has "gpu".
func (m nearMiss) String() string {
	if m.part == partEffect {
		return fmt.Sprintf("its toleration has the effect %s, which does not cover %s", m.has, m.want)
	}
	has, want := fmt.Sprintf("the %s %q", m.part, m.has), strconv.Quote(m.want)
	if m.has == "" {
		has = "no value"
	}
	if m.want == "" {
		want = "none"
	}
	return fmt.Sprintf("its toleration has %s, and the taint has %s", has, want)
}

// nearestMiss finds the toleration that comes closest to the taint: one that is wrong in its effect
// alone, else in its value, else in the spelling of its key. It reports false if one matches or none is close.
func nearestMiss(tolerations []corev1.Toleration, taint corev1.Taint) (nearMiss, bool) {
	if (&cluster.Spec{Tolerations: tolerations}).Toleration(taint) != nil {
		return nearMiss{}, false
	}
	misses := map[taintPart]nearMiss{}
	for _, t := range slices.Backward(tolerations) {
		rightValue := t.Operator == corev1.TolerationOpExists || t.Value == taint.Value
		rightEffect := t.Effect == "" || t.Effect == taint.Effect
		switch {
		case (t.Key == taint.Key || t.Key == "") && rightValue && !rightEffect:
			misses[partEffect] = nearMiss{partEffect, string(t.Effect), string(taint.Effect)}
		case t.Key == taint.Key:
			misses[partValue] = nearMiss{partValue, t.Value, taint.Value}
		case alikeKeys(t.Key, taint.Key):
			misses[partKey] = nearMiss{partKey, t.Key, taint.Key}
		}
	}
	for _, part := range []taintPart{partEffect, partValue, partKey} {
		if miss, ok := misses[part]; ok {
			return miss, true
		}
	}
	return nearMiss{}, false
}

// alikeKeys reports whether two keys differ by case, by a prefix that one lacks, or by a slip of the hand.
func alikeKeys(a, b string) bool {
	a, b = strings.ToLower(a), strings.ToLower(b)
	if strings.HasSuffix(a, "/"+b) || strings.HasSuffix(b, "/"+a) {
		return true
	}
	// A shared prefix does not make short names alike: example.com/cpu is no typo of example.com/gpu.
	name := min(len(a)-strings.LastIndex(a, "/"), len(b)-strings.LastIndex(b, "/")) - 1
	return a != "" && levenshtein.ComputeDistance(a, b) <= min(name/4, 2)
}

// tolerationYAML is the list item that tolerates the taint. A taint with no effect gives one that covers every effect.
func tolerationYAML(taint corev1.Taint) string {
	fields := []string{"key: " + yamlText(taint.Key), "value: " + yamlText(taint.Value)}
	if taint.Value == "" {
		fields[1] = "operator: Exists"
	}
	if taint.Effect != "" {
		fields = append(fields, "effect: "+string(taint.Effect))
	}
	return "- {" + strings.Join(fields, ", ") + "}"
}

// yamlText quotes a label key or value that YAML 1.1, which kubectl reads, could take for a number, a boolean or null.
func yamlText(s string) string {
	keywords := []string{"", "y", "n", "yes", "no", "on", "off", "true", "false", "null"}
	if slices.Contains(keywords, strings.ToLower(s)) || s[0] >= '0' && s[0] <= '9' {
		return strconv.Quote(s)
	}
	return s
}

// verdictLines says why no node takes a pod, one aligned line for each cause, as in
// "4 nodes  do not match pool=batch". If reword is set, what it returns for a group, unless empty, replaces the usual phrase.
func verdictLines(v placement.Verdict, reword func(placement.Group) string) []string {
	const most = 5
	var counts, phrases []string
	for i, group := range v.Groups {
		if i == most && len(v.Groups) > most+1 {
			rest := 0
			for _, g := range v.Groups[most:] {
				rest += len(g.Nodes)
			}
			counts, phrases = append(counts, words.Count(rest, "node")), append(phrases, "refuse it for other reasons")
			break
		}
		phrase := ""
		if reword != nil {
			phrase = reword(group)
		}
		if phrase == "" {
			phrase = group.Phrase(len(group.Nodes))
		}
		counts, phrases = append(counts, words.Count(len(group.Nodes), "node")), append(phrases, phrase)
	}
	width := 0
	for _, count := range counts {
		width = max(width, len(count))
	}
	var lines []string
	for i := range counts {
		lines = append(lines, fmt.Sprintf("%-*s  %s", width, counts[i], phrases[i]))
	}
	if v.Preempts {
		lines = append(lines, "it would fit only by preempting pods of lower priority")
	}
	return lines
}

// pinnedTo reports whether the spec can run on some of the nodes inside and on no other node, be it
// by its selector, its required affinity, or a device that only they offer. Taints play no part.
func pinnedTo(spec *cluster.Spec, nodes []*corev1.Node, inside func(*corev1.Node) bool) bool {
	pinned := false
	for _, node := range nodes {
		if !placement.Selects(spec, node) || !offersDevices(node, spec) {
			continue
		}
		if !inside(node) {
			return false
		}
		pinned = true
	}
	return pinned
}

func offersDevices(node *corev1.Node, spec *cluster.Spec) bool {
	for name, asked := range spec.Requests {
		if has := node.Status.Allocatable[name]; strings.Contains(string(name), "/") && !asked.IsZero() && has.IsZero() {
			return false
		}
	}
	return true
}
