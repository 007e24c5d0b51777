package cluster

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// template is a trimmed pod template.
type template struct {
	labels, marks map[string]string
	claims        []string
	encoded       encodedSpec
	spec          *Spec
	graceSeconds  int64
}

func (t *template) equalButForHash(other *template) bool {
	within := func(a, b map[string]string) bool {
		for k, v := range a {
			if have, ok := b[k]; k != hashLabel && (!ok || have != v) {
				return false
			}
		}
		return true
	}
	return t.encoded == other.encoded && within(t.labels, other.labels) && within(other.labels, t.labels) &&
		maps.Equal(t.marks, other.marks) && slices.Equal(t.claims, other.claims)
}

// digest stands in for the hash of a revision that does not exist yet. All that matters is that it is new.
func (t *template) digest() string {
	sum := sha256.Sum256(fmt.Append(nil, t.encoded, t.labels, t.marks, t.claims))
	return hex.EncodeToString(sum[:5])
}

// withoutTopology drops the labels that admission copies from a pod's node when it is bound.
func withoutTopology(set map[string]string, t *template) map[string]string {
	for _, name := range [...]string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion} {
		if _, ok := set[name]; ok && (t == nil || t.labels[name] == "") {
			set = maps.Clone(set)
			delete(set, name)
		}
	}
	return set
}

// likelyOrigin stands in for a template that is no longer kept. Labels and marks that the
// target lacks are taken for injected, and claims, but for a StatefulSet's own, for dropped.
func likelyOrigin(pod *Pod, target *template) *template {
	common := func(running, target map[string]string) map[string]string {
		both := maps.Clone(running)
		maps.DeleteFunc(both, func(k, _ string) bool { _, ok := target[k]; return !ok })
		return both
	}
	origin := &template{labels: common(pod.Labels, target.labels), marks: common(pod.Marks, target.marks)}
	for _, claim := range pod.Claims {
		if pod.Owner.Kind != KindStatefulSet || !strings.HasSuffix(claim, "-"+pod.Name) {
			origin.claims = append(origin.claims, claim)
		}
	}
	return origin
}
