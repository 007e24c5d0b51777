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

// anchors yields each label key of which a matching pod must have one of a few values.
func (q query) anchors() iter.Seq2[string, []string] {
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

// shelf is where an index files things. An empty namespace or key stands for any.
type shelf struct{ namespace, key, value string }

// queryIndex finds, from a pod, the few tallies whose query might match it.
type queryIndex struct {
	shelves map[shelf][]*tally
	keys    map[string]bool
}

func newQueryIndex() queryIndex {
	return queryIndex{shelves: map[shelf][]*tally{}, keys: map[string]bool{}}
}

// add files a tally under its least crowded anchor, so that a label that every workload has attracts few.
func (x queryIndex) add(q query, t *tally) {
	if labels.MatchesNothing(q.selector) {
		return
	}
	namespace := ""
	if q.alsoIn == nil && len(q.namespaces) == 1 {
		namespace = q.namespaces[0]
	}
	key, values, least := "", []string{""}, 0
	for k, vs := range q.anchors() {
		crowd := 0
		for _, v := range vs {
			crowd += len(x.shelves[shelf{namespace, k, v}])
		}
		if key == "" || crowd < least {
			key, values, least = k, vs, crowd
		}
	}
	x.keys[key] = true
	for _, value := range values {
		at := shelf{namespace, key, value}
		x.shelves[at] = append(x.shelves[at], t)
	}
}

// near yields each tally at most once, in no order.
func (x queryIndex) near(pod *cluster.Pod) iter.Seq[*tally] {
	return func(yield func(*tally) bool) {
		visit := func(key, value string) bool {
			if !x.keys[key] {
				return true
			}
			for _, namespace := range [...]string{pod.Namespace, ""} {
				for _, t := range x.shelves[shelf{namespace, key, value}] {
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
		if len(x.shelves) == 0 || !visit("", "") {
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
	all []*resident
	// byLabel has only the keys that some query has used.
	byLabel map[string]map[string][]*resident
}

func (x podIndex) add(r *resident) {
	ns := x[r.pod.Namespace]
	if ns == nil {
		ns = &namespacePods{byLabel: map[string]map[string][]*resident{}}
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

func (x podIndex) near(s *cluster.Snapshot, q query) []*resident {
	var found []*resident
	if q.alsoIn == nil {
		for _, name := range q.namespaces {
			if ns := x[name]; ns != nil {
				found = append(found, ns.near(q)...)
			}
		}
		return found
	}
	for name, ns := range x {
		if q.covers(s, name) {
			found = append(found, ns.near(q)...)
		}
	}
	return found
}

func (ns *namespacePods) near(q query) []*resident {
	fewest := ns.all
	for key, values := range q.anchors() {
		byValue := ns.withKey(key)
		var pods []*resident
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

func (ns *namespacePods) withKey(key string) map[string][]*resident {
	byValue := ns.byLabel[key]
	if byValue == nil {
		byValue = map[string][]*resident{}
		for _, r := range ns.all {
			if value, ok := r.pod.Labels[key]; ok {
				byValue[value] = append(byValue[value], r)
			}
		}
		ns.byLabel[key] = byValue
	}
	return byValue
}
