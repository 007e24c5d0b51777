package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// SavedKey names the resources that kubectl was asked for. Its output does not: a cluster
// with no budgets and a command that forgot them give the same file.
const SavedKey = "saved"

// SaveCommand is the shell that saves all that a snapshot needs. It adds the list of
// kinds only if kubectl read them all, and that list is what makes an absence mean "none".
func SaveCommand() []string {
	return []string{
		"kinds=nodes,ns,pods,deploy,rs,sts,ds,rc,jobs,cronjobs,pdb,pvc,pv,sc,csinodes,volumeattachments",
		`kubectl get $kinds -A -o json > cluster.json && echo "{\"` + SavedKey + `\": \"$kinds\"}" >> cluster.json`,
	}
}

// SetAbsent records the resources that a saved cluster lacks. Each is a gap as soon as it could change an answer.
func (s *Snapshot) SetAbsent(resources []Resource) {
	s.absent = resources
	s.judgeAbsent()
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
			s.SetGap(Gap{Resource: resource})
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
