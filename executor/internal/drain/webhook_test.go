package drain

import (
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

func TestAWebhookMovesFirst(t *testing.T) {
	guard := func(on string) app { return app{Kind: "StatefulSet", Name: "guard", On: on, Service: true} }
	web := app{On: "n1 n2"}
	s := newScene(t, "steps: [drain: {surge: false, endpointDelay: 0s}]", guard("n1"), web)
	s.others = append(s.others, clustertest.PodWebhook("guard", admissionv1.Ignore))
	s.show(guard("n1"), web)
	expectDecision(t, s.decide(), "guard-0", "to move first: it serves the webhook guard.example.com")
}

func TestAWebhookThatNeedsItselfKeepsItsLastPod(t *testing.T) {
	guard := app{Kind: "StatefulSet", Name: "guard", On: "n1", Service: true}
	for policy, due := range map[admissionv1.FailurePolicyType]string{admissionv1.Fail: "", admissionv1.Ignore: "guard-0"} {
		s := newScene(t, "", guard)
		s.others = append(s.others, clustertest.PodWebhook("guard", policy))
		s.show(guard)
		expectDecision(t, s.decide(), due, "")
	}
}

func TestEveryPodNeedsAProofWhileItsWebhookIsDown(t *testing.T) {
	for on, want := range map[string]int{"n2": 0, "n2?": 1} {
		apps := []app{{Name: "guard", On: on, Service: true}, {On: "n1 n2"}}
		s := newScene(t, surgeFirst, apps...)
		s.others = append(s.others, clustertest.PodWebhook("guard", admissionv1.Ignore))
		s.show(apps...)
		if got := len(s.pods.unproved(s.decide().due, s.now)); got != want {
			t.Errorf("with the webhook on %s, %d pods need a proof, want %d", on, got, want)
		}
	}
}
