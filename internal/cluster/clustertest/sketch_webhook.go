package clustertest

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PodWebhook changes every pod that is created, and runs behind the Service of the App with that name.
func PodWebhook(app string, policy admissionv1.FailurePolicyType) *admissionv1.MutatingWebhookConfiguration {
	pods := admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}}
	return &admissionv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: app},
		Webhooks: []admissionv1.MutatingWebhook{{
			Name:          app + ".example.com",
			ClientConfig:  admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: "shop", Name: app}},
			Rules:         []admissionv1.RuleWithOperations{{Operations: []admissionv1.OperationType{admissionv1.Create}, Rule: pods}},
			FailurePolicy: &policy,
		}},
	}
}
