package placement

import (
	"iter"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/taintctl/taintctl/internal/cluster"
)

// query is the pods that an affinity term or a spread constraint is about.
type query struct {
	namespaces []string
	// alsoIn, unless nil, selects further namespaces by their labels.
	alsoIn   labels.Selector
	selector labels.Selector
}

// parse gives a selector that is absent, or that the API server would refuse, no matches.
func parse(selector *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return labels.Nothing()
	}
	return parsed
}

// key is equal for queries that are written alike.
func (q query) key() string {
	text := func(selector labels.Selector) string {
		if selector == nil || labels.MatchesNothing(selector) {
			return "<none>"
		}
		return selector.String()
	}
	return strings.Join(q.namespaces, ",") + ";" + text(q.alsoIn) + ";" + text(q.selector) + ";"
}

func (q query) covers(s *cluster.Snapshot, namespace string) bool {
	return slices.Contains(q.namespaces, namespace) || q.alsoIn != nil && q.alsoIn.Matches(s.NamespaceLabels(namespace))
}

func (q query) matches(s *cluster.Snapshot, pod *cluster.Pod) bool {
	return q.selector.Matches(labels.Set(pod.Labels)) && q.covers(s, pod.Namespace)
}

// requiredLabels yields each label key of which a matching pod must have one of a few values.
func (q query) requiredLabels() iter.Seq2[string, []string] {
	return func(yield func(string, []string) bool) {
		requirements, _ := q.selector.Requirements()
		for _, r := range requirements {
			if op := r.Operator(); op == selection.In || op == selection.Equals {
				values := r.ValuesUnsorted()
				slices.Sort(values)
				if !yield(r.Key(), slices.Compact(values)) {
					return
				}
			}
		}
	}
}

// indexKey is a key of queryIndex. An empty namespace or key stands for any.
type indexKey struct{ namespace, key, value string }

// queryIndex finds, from a pod, the few counts whose query might match it.
type queryIndex struct {
	entries map[indexKey][]*matchCounts
	keys    map[string]bool
}

func newQueryIndex() queryIndex {
	return queryIndex{entries: map[indexKey][]*matchCounts{}, keys: map[string]bool{}}
}

// add indexes the counts by the required label that has the fewest entries, since some labels are on every workload.
func (x queryIndex) add(q query, t *matchCounts) {
	if labels.MatchesNothing(q.selector) {
		return
	}
	namespace := ""
	if q.alsoIn == nil && len(q.namespaces) == 1 {
		namespace = q.namespaces[0]
	}
	key, values, least := "", []string{""}, 0
	for k, vs := range q.requiredLabels() {
		size := 0
		for _, v := range vs {
			size += len(x.entries[indexKey{namespace, k, v}])
		}
		if key == "" || size < least {
			key, values, least = k, vs, size
		}
	}
	x.keys[key] = true
	for _, value := range values {
		at := indexKey{namespace, key, value}
		x.entries[at] = append(x.entries[at], t)
	}
}

// candidates yields each entry at most once, in no order.
func (x queryIndex) candidates(pod *cluster.Pod) iter.Seq[*matchCounts] {
	return func(yield func(*matchCounts) bool) {
		visit := func(key, value string) bool {
			if !x.keys[key] {
				return true
			}
			for _, namespace := range [...]string{pod.Namespace, ""} {
				for _, t := range x.entries[indexKey{namespace, key, value}] {
					if !yield(t) {
						return false
					}
				}
				if namespace == "" {
					break
				}
			}
			return true
		}
		if len(x.entries) == 0 || !visit("", "") {
			return
		}
		for key, value := range pod.Labels {
			if !visit(key, value) {
				return
			}
		}
	}
}

// podIndex finds, from a query, the few pods that might match it. A pod stays listed after it has left its node.
type podIndex map[string]*namespacePods

type namespacePods struct {
	all []*podInfo
	// byLabel has only the keys that some query has used.
	byLabel map[string]map[string][]*podInfo
}

func (x podIndex) add(r *podInfo) {
	ns := x[r.pod.Namespace]
	if ns == nil {
		ns = &namespacePods{byLabel: map[string]map[string][]*podInfo{}}
		x[r.pod.Namespace] = ns
	}
	r.indexed = true
	ns.all = append(ns.all, r)
	for key, byValue := range ns.byLabel {
		if value, ok := r.pod.Labels[key]; ok {
			byValue[value] = append(byValue[value], r)
		}
	}
}

func (x podIndex) candidates(s *cluster.Snapshot, q query) []*podInfo {
	var found []*podInfo
	if q.alsoIn == nil {
		for _, name := range q.namespaces {
			if ns := x[name]; ns != nil {
				found = append(found, ns.candidates(q)...)
			}
		}
		return found
	}
	for name, ns := range x {
		if q.covers(s, name) {
			found = append(found, ns.candidates(q)...)
		}
	}
	return found
}

func (ns *namespacePods) candidates(q query) []*podInfo {
	fewest := ns.all
	for key, values := range q.requiredLabels() {
		byValue := ns.withKey(key)
		var pods []*podInfo
		for _, value := range values {
			if pods == nil {
				pods = slices.Clip(byValue[value])
			} else {
				pods = append(pods, byValue[value]...)
			}
		}
		if len(pods) < len(fewest) {
			fewest = pods
		}
	}
	return fewest
}

func (ns *namespacePods) withKey(key string) map[string][]*podInfo {
	byValue := ns.byLabel[key]
	if byValue == nil {
		byValue = map[string][]*podInfo{}
		for _, r := range ns.all {
			if value, ok := r.pod.Labels[key]; ok {
				byValue[value] = append(byValue[value], r)
			}
		}
		ns.byLabel[key] = byValue
	}
	return byValue
}
