package cluster

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// savedKey names the resources that kubectl was asked for. Its output does not: a cluster
// with no budgets and a command that forgot them give the same file.
const savedKey = "saved"

// SaveCommand is the shell that saves all that Read uses. It adds the list of
// kinds only if kubectl read them all, and that list is what makes an absence mean "none".
func SaveCommand() []string {
	return []string{
		"kinds=nodes,ns,pods,deploy,rs,sts,ds,rc,jobs,cronjobs,pdb,pvc,pv,sc,csinodes,volumeattachments",
		`kubectl get $kinds -A -o json > cluster.json && echo "{\"` + savedKey + `\": \"$kinds\"}" >> cluster.json`,
	}
}

// ReadFile is Read for a path, of which "-" is stdin.
func ReadFile(path string, stdin io.Reader) (*Snapshot, error) {
	if path == "-" {
		if stdin == nil {
			stdin = strings.NewReader("")
		}
		return Read("stdin", stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the snapshot: %w", err)
	}
	defer file.Close()
	return Read(path, file)
}

// Read builds a snapshot from what kubectl get -o yaml or -o json saves. The name stands in messages.
// A kind that the file lacks is a Gap, unless the file says that it was asked for or nothing in it refers to one.
func Read(name string, r io.Reader) (*Snapshot, error) {
	s, held, uncounted := newSnapshot(), map[Resource]bool{}, map[key]bool{}
	p := newParser(func(k kind, o object) error {
		o.SetNamespace(namespaceOf(k, o, metav1.NamespaceDefault))
		held[k.resource] = true
		// A file that was written by hand, or cleaned of status, would otherwise show a budget that needs no pod.
		if b, ok := o.(*policyv1.PodDisruptionBudget); ok && b.Generation == 0 && equal(b.Status, policyv1.PodDisruptionBudgetStatus{}) {
			uncounted[k.keyOf(o)] = true
		}
		k.put(s, o)
		return nil
	})
	if err := p.parse(name, r); err != nil {
		return nil, err
	}
	if len(held) == 0 {
		return nil, fmt.Errorf("%s holds no nodes, pods or workloads; save the cluster with:\n  %s", name, strings.Join(SaveCommand(), "\n  "))
	}
	for _, k := range (Options{}).kinds() {
		if !held[k.resource] && !p.complete[k.resource] {
			s.absent = append(s.absent, k.resource)
		}
	}
	s.judgeAbsent()
	s.recount(uncounted)
	return s, nil
}

func namespaceOf(k kind, o object, fallback string) string {
	if !k.namespaced {
		return ""
	}
	return cmp.Or(o.GetNamespace(), fallback)
}

func (p *parser) noteSaved(line int, value []byte) error {
	var list string
	if json.Unmarshal(value, &list) != nil {
		return p.errorAt(line, "%s must be the kinds that kubectl get was given, such as nodes,pods,pdb", savedKey)
	}
	short := map[string]Resource{
		"no": Nodes, "ns": Namespaces, "po": Pods, "deploy": Deployments, "rs": ReplicaSets, "sts": StatefulSets, "ds": DaemonSets,
		"rc": ReplicationControllers, "cj": CronJobs, "pdb": Budgets, "pvc": Claims, "pv": Volumes, "sc": StorageClasses,
	}
	for word := range strings.SplitSeq(strings.ToLower(list), ",") {
		word, group, _ := strings.Cut(strings.TrimSpace(word), ".")
		for _, k := range p.kinds {
			named := word == string(k.resource) || word == strings.ToLower(k.name) || short[word] == k.resource
			if named && (group == "" || strings.TrimPrefix(group, "v1.") == k.group) {
				p.complete[k.resource] = true
			}
		}
	}
	return nil
}

// judgeAbsent makes gaps of the kinds that a file lacks, but for those that could change no answer.
func (s *Snapshot) judgeAbsent() {
	var claims, namespaceSelectors, replicationControllers bool
	specs := map[*Spec]struct{}{}
	for pod := range s.Pods() {
		claims = claims || len(pod.Claims) > 0
		replicationControllers = replicationControllers || pod.Owner.Kind == KindReplicationController
		specs[pod.Spec] = struct{}{}
	}
	for _, t := range s.controllers {
		for _, c := range t.items {
			claims = claims || len(c.template.claims)+len(c.claimTemplates) > 0
			specs[c.template.spec] = struct{}{}
		}
	}
	for spec := range specs {
		namespaceSelectors = namespaceSelectors || selectsNamespaces(spec.Affinity)
	}
	needed := map[Resource]bool{
		Claims: claims, Volumes: claims, StorageClasses: claims, CSINodes: claims, VolumeAttachments: claims,
		Namespaces: namespaceSelectors, ReplicationControllers: replicationControllers,
	}
	for _, resource := range s.absent {
		if matters, conditional := needed[resource]; matters || !conditional {
			s.setGap(Gap{Resource: resource})
		}
	}
}

func selectsNamespaces(a *corev1.Affinity) bool {
	var terms []corev1.PodAffinityTerm
	if a != nil && a.PodAffinity != nil {
		terms = append(terms, a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution...)
	}
	if a != nil && a.PodAntiAffinity != nil {
		terms = append(terms, a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution...)
	}
	return slices.ContainsFunc(terms, func(t corev1.PodAffinityTerm) bool { return t.NamespaceSelector != nil })
}
