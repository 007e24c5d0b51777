package audit

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/toleration"
	"github.com/taintctl/taintctl/internal/words"
)

// tolerationRemedy is the change to a list of tolerations that gets a pod past some taints.
type tolerationRemedy struct {
	taints []corev1.Taint
	// misses describes the near misses, and replaces has those of them that do nothing else.
	misses   []string
	replaces []corev1.Toleration
}

func (f *fleet) tolerate(spec *cluster.Spec, taints []corev1.Taint) tolerationRemedy {
	remedy := tolerationRemedy{taints: taints}
	for _, taint := range taints {
		miss, how := closestToleration(spec, taint)
		if miss == nil {
			continue
		}
		if !slices.Contains(remedy.misses, how) {
			remedy.misses = append(remedy.misses, how)
		}
		if !toleration.Keyless(*miss) && !f.matchesTaint(*miss) && !slices.Contains(remedy.replaces, *miss) {
			remedy.replaces = append(remedy.replaces, *miss)
		}
	}
	return remedy
}

// fix gives the sentence and the YAML. The alternative may be empty.
func (r tolerationRemedy) fix(alternative string) string {
	what := "this toleration"
	if len(r.taints) > 1 {
		what = "these tolerations"
	}
	sentence := "add " + what
	if len(r.replaces) > 0 {
		old := make([]string, len(r.replaces))
		for i, t := range r.replaces {
			old[i] = toleration.Text(t)
		}
		sentence = "replace " + strings.Join(old, " and ") + " with " + what
	}
	sentence += " and roll it out"
	if alternative != "" {
		sentence += ", " + alternative
	}
	return sentence + ".\n" + toleration.ForAll(r.taints)
}

// matchesTaint reports whether a toleration with a key matches a taint on some node.
func (f *fleet) matchesTaint(t corev1.Toleration) bool {
	alone := cluster.Spec{Tolerations: []corev1.Toleration{t}}
	return slices.ContainsFunc(f.taints[t.Key], func(taint corev1.Taint) bool { return alone.Toleration(taint) != nil })
}

// closestToleration returns the toleration that is the taint's nearest miss, and how it misses; or nil.
func closestToleration(spec *cluster.Spec, taint corev1.Taint) (*corev1.Toleration, string) {
	nearest, ok := toleration.NearestMiss(spec.Tolerations, taint)
	if !ok {
		return nil, ""
	}
	i := slices.IndexFunc(spec.Tolerations, func(t corev1.Toleration) bool {
		miss, _ := toleration.NearestMiss([]corev1.Toleration{t}, taint)
		return miss == nearest
	})
	return &spec.Tolerations[i], nearest.String()
}

// stayText says how long a toleration keeps a pod on a NoExecute node: "for 5m" or "for ever".
func stayText(t *corev1.Toleration) string {
	if t.TolerationSeconds == nil {
		return "for ever"
	}
	return "for " + secondsText(*t.TolerationSeconds)
}

// secondsText also takes a count that would overflow a Duration, which it gives in whole hours.
func secondsText(seconds int64) string {
	if seconds > int64(math.MaxInt64/time.Second) {
		return fmt.Sprintf("%dh", seconds/3600)
	}
	return words.Duration(time.Duration(max(seconds, 0)) * time.Second)
}
