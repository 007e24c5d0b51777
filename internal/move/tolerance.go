package move

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/plan"
)

// Tolerance is how long a pod tolerates a set of taints. The zero value is not at all.
type Tolerance struct {
	Forever bool
	Lasts   time.Duration
}

// ToleranceOf follows the taint eviction controller: for each taint the first matching
// toleration decides, and across taints the shortest time wins.
func ToleranceOf(spec *cluster.Spec, taints []plan.Taint, effect corev1.TaintEffect) Tolerance {
	shortest := Tolerance{Forever: true}
	for _, taint := range taints {
		t := spec.Toleration(taint.With(effect))
		if t == nil {
			return Tolerance{}
		}
		if effect != corev1.TaintEffectNoExecute || t.TolerationSeconds == nil {
			continue
		}
		if lasts := seconds(*t.TolerationSeconds); shortest.Forever || lasts < shortest.Lasts {
			shortest = Tolerance{Lasts: lasts}
		}
	}
	return shortest
}

// seconds reads a count from a pod's spec.
func seconds(count int64) time.Duration {
	// Far longer than any drain, and short enough not to overflow a Duration.
	const century = 100 * 365 * 24 * 60 * 60
	return time.Duration(min(max(count, 0), century)) * time.Second
}
