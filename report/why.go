package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks/audit"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/words"
)

// mostReasons bounds the taints and the groups of nodes shown for one pod; the nearest misses come first.
const mostReasons = 8

// Why gives each answer in the order that one asks: what, through which taints, who refuses, who says so, and what to do.
func Why(r *audit.WhyReport, now time.Time) []Line {
	var lines []Line
	for i, x := range r.Pods {
		if i > 0 {
			lines = append(lines, Line{})
		}
		lines = slices.Concat(lines,
			[]Line{whyHeadline(r, x)},
			labelled("Alike", alike(x.Alike)...),
			labelled("Tolerates", tolerationTexts(x)...),
			labelled("Taints", taintTexts(x.Taints)...),
			labelled("Refused", refusalTexts(x.Refusals)...),
			labelled("Removed", cells(x.Removal)...),
			labelled("Event", slices.Concat(quoted(x.Event, now), quoted(x.Autoscaler, now))...),
			labelled("Note", cells(x.Notes)...),
			whyFixLines(x.Fix))
	}
	if len(r.Pods) == 0 {
		lines = append(lines, Line{Head: GlyphChange + " ", Text: Clean(r.Kind+" "+r.Workload) + " has no pod, and no template to judge"})
	}
	if len(r.Findings) > 0 {
		lines = append(append(lines, Line{}), Findings(r.Findings, 0)...)
	}
	return lines
}

func whyHeadline(r *audit.WhyReport, x audit.Explanation) Line {
	subject := r.Kind + " " + r.Workload
	isSubject := r.Kind == cluster.KindPod && r.Workload == x.Pod
	if x.Pod != "" && !isSubject {
		subject = fmt.Sprintf("Pod %s of %s", x.Pod, subject)
	}
	line := Line{Head: GlyphChange + " ", Text: Clean(subject + " " + x.Summary)}
	if x.State == audit.PodPending || len(x.Refusals) > 0 {
		line.Head, line.Tone = GlyphBad+" ", Bad
	}
	return line
}

func alike(pods []string) []string {
	if len(pods) == 0 {
		return nil
	}
	return []string{words.Count(len(pods), "more pod") + ": " + Names(pods, 3)}
}

func tolerationTexts(x audit.Explanation) []string {
	switch {
	case x.State == audit.PodFinished:
		return nil
	case len(x.Tolerations) == 0:
		return []string{"nothing"}
	default:
		return cells(x.Tolerations)
	}
}

func taintTexts(matches []audit.TaintMatch) []string {
	shown := matches[:min(len(matches), mostReasons)]
	rows := make([][]string, len(shown))
	for i, m := range shown {
		answer := GlyphBad + " not tolerated"
		if m.Toleration != "" {
			answer = GlyphGood + " tolerated by " + Clean(m.Toleration)
		} else if m.Effect == corev1.TaintEffectPreferNoSchedule {
			answer = GlyphAllowed + " not tolerated, but only a preference"
		}
		rows[i] = []string{Clean(m.Taint), "on " + Names(m.Nodes, 2), answer}
	}
	var texts []string
	for i, text := range columns(rows) {
		texts = append(texts, text)
		for _, detail := range []string{Clean(shown[i].NearMiss), recordText(shown[i].TaintRecord)} {
			if detail != "" {
				texts = append(texts, "  "+detail)
			}
		}
	}
	if more := len(matches) - len(shown); more > 0 {
		texts = append(texts, fmt.Sprintf("and %d more; -o json lists them", more))
	}
	return texts
}

func refusalTexts(refusals []audit.NodeRefusal) []string {
	var rows [][]string
	others := 0
	for i, r := range refusals {
		if i < mostReasons {
			rows = append(rows, []string{words.Count(len(r.Nodes), "node"), Clean(r.Reason) + " (" + Names(r.Nodes, 3) + ")"})
		} else {
			others += len(r.Nodes)
		}
	}
	if others > 0 {
		rows = append(rows, []string{words.Count(others, "node"), "for other reasons; -o json lists them"})
	}
	return columns(rows)
}

// cells cleans the texts, and lines up those that two spaces cut in two.
func cells(texts []string) []string {
	rows := make([][]string, len(texts))
	for i, text := range texts {
		rows[i] = strings.SplitN(Clean(text), "  ", 2)
	}
	return columns(rows)
}

func quoted(q *audit.Quote, now time.Time) []string {
	if q == nil {
		return nil
	}
	when := ""
	if !q.Time.IsZero() {
		when = ", " + Duration(now.Sub(q.Time)) + " ago"
	}
	return []string{Clean(cmp.Or(q.Reason, "event") + when + ": " + q.Message)}
}

func whyFixLines(fixes []string) []Line {
	var lines []Line
	for i, fix := range fixes {
		for j, text := range CleanLines(fix) {
			switch {
			case j > 0:
				lines = append(lines, Line{Head: margin + "  ", Text: text, Paste: true})
			case i == 0:
				lines = append(lines, labelled("Fix", text)...)
			default:
				lines = append(lines, labelled("and", text)...)
			}
		}
	}
	return lines
}
