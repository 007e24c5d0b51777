package cluster

import (
	"cmp"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// Webhook is an admission webhook on the creation of pods.
type Webhook struct {
	Name string
	// FailsClosed says that no pod which it admits can be created while it is down.
	FailsClosed, Mutates bool
	// Conditional says that it has matchConditions, so it may pass over a pod that its selectors take.
	Conditional bool
	// Servers are the unfinished pods that its Service selects.
	Servers []*Pod

	service             Key
	namespaces, objects labels.Selector
}

// Webhooks lists, by name, those that have a Service in the snapshot.
func (s *Snapshot) Webhooks() []*Webhook {
	var all []*Webhook
	byNamespace := map[string][]*Webhook{}
	for _, t := range []*table[webhookConfiguration]{&s.mutatingWebhooks, &s.validatingWebhooks} {
		for _, configuration := range t.items {
			for _, hook := range configuration.webhooks {
				if s.services.has(hook.service) {
					all = append(all, &hook)
					byNamespace[hook.service.Namespace] = append(byNamespace[hook.service.Namespace], &hook)
				}
			}
		}
	}
	if len(all) == 0 {
		return nil
	}
	for pod := range s.Pods() {
		for _, hook := range byNamespace[pod.Namespace] {
			if !pod.Finished() && s.services.items[hook.service].selects(pod.Labels) {
				hook.Servers = append(hook.Servers, pod)
			}
		}
	}
	for _, hook := range all {
		slices.SortFunc(hook.Servers, comparePods)
	}
	slices.SortFunc(all, func(a, b *Webhook) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.service.Namespace, b.service.Namespace), cmp.Compare(a.service.Name, b.service.Name))
	})
	return all
}

// OptionalMutators names the webhooks, wherever they run, that may change a pod like this one and are passed over if they fail.
func (s *Snapshot) OptionalMutators(pod *Pod) []string {
	var names []string
	for _, configuration := range s.mutatingWebhooks.items {
		for _, hook := range configuration.webhooks {
			if !hook.FailsClosed && s.Admits(&hook, pod) {
				names = append(names, hook.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Admits reports whether the webhook's selectors take a pod like this one.
func (s *Snapshot) Admits(hook *Webhook, pod *Pod) bool {
	return hook.objects.Matches(labels.Set(pod.Labels)) && hook.namespaces.Matches(s.NamespaceLabels(pod.Namespace))
}

// Serves reports whether the webhook's Service selects the pod, which need not be in the snapshot.
func (s *Snapshot) Serves(hook *Webhook, pod *Pod) bool {
	return pod.Namespace == hook.service.Namespace && s.services.items[hook.service].selects(pod.Labels)
}

// webhookConfiguration has no Servers.
type webhookConfiguration struct{ webhooks []Webhook }

func trimMutatingWebhooks(c *admissionv1.MutatingWebhookConfiguration) *webhookConfiguration {
	out := &webhookConfiguration{}
	for _, w := range c.Webhooks {
		out.add(admissionv1.ValidatingWebhook{
			Name: w.Name, ClientConfig: w.ClientConfig, Rules: w.Rules, FailurePolicy: w.FailurePolicy,
			NamespaceSelector: w.NamespaceSelector, ObjectSelector: w.ObjectSelector, MatchConditions: w.MatchConditions,
		}, true)
	}
	return out
}

func trimValidatingWebhooks(c *admissionv1.ValidatingWebhookConfiguration) *webhookConfiguration {
	out := &webhookConfiguration{}
	for _, w := range c.Webhooks {
		out.add(w, false)
	}
	return out
}

func (c *webhookConfiguration) add(w admissionv1.ValidatingWebhook, mutates bool) {
	// One that is called by URL has the key of no Service.
	service := ptr.Deref(w.ClientConfig.Service, admissionv1.ServiceReference{})
	if !slices.ContainsFunc(w.Rules, coversPodCreation) {
		return
	}
	c.webhooks = append(c.webhooks, Webhook{
		Name: w.Name, FailsClosed: ptr.Deref(w.FailurePolicy, admissionv1.Fail) == admissionv1.Fail, Mutates: mutates, Conditional: len(w.MatchConditions) > 0,
		service: Key{service.Namespace, service.Name}, namespaces: webhookSelector(w.NamespaceSelector), objects: webhookSelector(w.ObjectSelector),
	})
}

func coversPodCreation(rule admissionv1.RuleWithOperations) bool {
	names := func(list []string, wanted ...string) bool {
		return slices.ContainsFunc(list, func(item string) bool { return item == "*" || slices.Contains(wanted, item) })
	}
	creates := slices.Contains(rule.Operations, admissionv1.Create) || slices.Contains(rule.Operations, admissionv1.OperationAll)
	namespaced := ptr.Deref(rule.Scope, admissionv1.AllScopes) != admissionv1.ClusterScope
	return creates && namespaced && names(rule.APIGroups, "") && names(rule.APIVersions, "v1") && names(rule.Resources, "pods", "pods/*", "*/*")
}

// webhookSelector takes everything where there is no selector, as the API server defaults it.
func webhookSelector(selector *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(cmp.Or(selector, &metav1.LabelSelector{}))
	if err != nil {
		return labels.Nothing()
	}
	return parsed
}
