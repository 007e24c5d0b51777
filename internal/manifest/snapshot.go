// Package manifest reads saved clusters and manifests, in YAML or JSON, into a snapshot.
package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/internal/cluster"
)

// ReadSnapshot is Read for a path, of which "-" is stdin.
func ReadSnapshot(path string, stdin io.Reader) (*cluster.Snapshot, error) {
	if path != "-" {
		return read(path, func(p *parser) error { return p.parseFile(path) })
	}
	if stdin == nil {
		stdin = strings.NewReader("")
	}
	return Read("stdin", stdin)
}

// Read builds a snapshot from what kubectl get -o yaml or -o json saves. Messages use the name.
// A kind that the file lacks is a Gap, unless the file says that it was asked for or nothing in it refers to one.
func Read(name string, r io.Reader) (*cluster.Snapshot, error) {
	return read(name, func(p *parser) error { return p.parse(name, r) })
}

func read(name string, parse func(*parser) error) (*cluster.Snapshot, error) {
	s, held, uncounted := cluster.New(), map[cluster.Resource]bool{}, map[cluster.Key]bool{}
	p := newParser(func(k cluster.Kind, o cluster.Object) error {
		o.SetNamespace(namespaceOf(k, o, metav1.NamespaceDefault))
		held[k.Resource] = true
		// A file that was written by hand, or cleaned of status, would otherwise show a budget that needs no pod.
		if b, ok := o.(*policyv1.PodDisruptionBudget); ok && b.Generation == 0 && equality.Semantic.DeepEqual(b.Status, policyv1.PodDisruptionBudgetStatus{}) {
			uncounted[k.KeyOf(o)] = true
		}
		s.Put(k, o)
		return nil
	})
	p.objectsOnly = true
	if err := parse(p); err != nil {
		return nil, err
	}
	if len(held) == 0 {
		return nil, fmt.Errorf("%s holds no nodes, pods or workloads; save the cluster with:\n  %s", name, strings.Join(SaveCommand(), "\n  "))
	}
	var absent []cluster.Resource
	for _, k := range p.kinds {
		if k.Resource != cluster.Events && !held[k.Resource] && !p.complete[k.Resource] {
			absent = append(absent, k.Resource)
		}
	}
	s.SetAbsent(absent)
	p.takeInventory(s)
	s.RecountBudgets(uncounted)
	return s, nil
}

func namespaceOf(k cluster.Kind, o cluster.Object, fallback string) string {
	if !k.Namespaced {
		return ""
	}
	return cmp.Or(o.GetNamespace(), fallback)
}

func (p *parser) noteSaved(line int, value []byte) error {
	var list string
	if json.Unmarshal(value, &list) != nil {
		return p.errorAt(line, "%s must be the kinds that kubectl get was given, such as nodes,pods,pdb", savedKey)
	}
	short := map[string]cluster.Resource{
		"no": cluster.Nodes, "ns": cluster.Namespaces, "po": cluster.Pods, "deploy": cluster.Deployments, "rs": cluster.ReplicaSets, "sts": cluster.StatefulSets, "ds": cluster.DaemonSets,
		"rc": cluster.ReplicationControllers, "cj": cluster.CronJobs, "pdb": cluster.Budgets, "pvc": cluster.Claims, "pv": cluster.Volumes, "sc": cluster.StorageClasses,
		"svc": cluster.Services, "quota": cluster.ResourceQuotas, "netpol": cluster.NetworkPolicies,
		"cm": cluster.ConfigMaps, "sa": "serviceaccounts", "pc": "priorityclasses",
	}
	for word := range strings.SplitSeq(strings.ToLower(list), ",") {
		word, group, _ := strings.Cut(strings.TrimSpace(word), ".")
		names := func(resource cluster.Resource, kind, ofGroup string) bool {
			named := word == string(resource) || word == strings.ToLower(kind) || short[word] == resource
			return named && (group == "" || strings.TrimPrefix(group, "v1.") == ofGroup)
		}
		for _, k := range p.kinds {
			p.complete[k.Resource] = p.complete[k.Resource] || names(k.Resource, k.Name, k.Group)
		}
		for _, k := range cluster.NamedKinds() {
			p.saved[k.Resource] = p.saved[k.Resource] || names(k.Resource, k.Name, k.Group)
		}
	}
	return nil
}
