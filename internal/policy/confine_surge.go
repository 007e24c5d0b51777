package policy

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
)

// ConfineSurge limits patches of pods to releasing one, giving it back, and setting its readiness.
func ConfineSurge(plan string) *Confinement {
	const hash = appsv1.DefaultDeploymentUniqueLabelKey
	readiness := literals(string(corev1.PodReady), string(corev1.ContainersReady))
	return &Confinement{
		meta: confinementMeta("surge", plan), operation: admissionv1.Update, resources: []string{"pods", "pods/status"},
		variables: []admissionv1.Variable{
			{Name: "ofStatus", Expression: `request.?subResource.orValue("") == "status"`},
			{Name: "labels", Expression: `dyn(object.metadata).?labels.orValue({})`},
			{Name: "oldLabels", Expression: `dyn(oldObject.metadata).?labels.orValue({})`},
			{Name: "annotations", Expression: `dyn(object.metadata).?annotations.orValue({})`},
			{Name: "oldAnnotations", Expression: `dyn(oldObject.metadata).?annotations.orValue({})`},
			{Name: "owners", Expression: `dyn(object.metadata).?ownerReferences.orValue([])`},
			{Name: "oldOwners", Expression: `dyn(oldObject.metadata).?ownerReferences.orValue([])`},
		},
		validations: []admissionv1.Validation{
			require("taintctl's role may not change a pod's spec", "object.spec == oldObject.spec"),
			require("of a pod's metadata, taintctl's role may change only the label "+hash+", the annotation "+cluster.ReleasedAnnotation+" and the controller",
				sameExcept("variables.labels", "variables.oldLabels", hash),
				sameExcept("variables.annotations", "variables.oldAnnotations", cluster.ReleasedAnnotation),
				"variables.owners.filter(o, !o.?controller.orValue(false)) == variables.oldOwners.filter(o, !o.?controller.orValue(false))",
				"dyn(object.metadata).?finalizers.orValue([]) == dyn(oldObject.metadata).?finalizers.orValue([])",
				`dyn(object.metadata).?generateName.orValue("") == dyn(oldObject.metadata).?generateName.orValue("")`),
			require("taintctl's role may only move a pod between a ReplicaSet and a Deployment",
				"variables.ofStatus || "+controlledByDeploymentOrReplicaSet("variables.oldOwners"),
				"variables.ofStatus || "+controlledByDeploymentOrReplicaSet("variables.owners")),
			// A write to the status can change labels and annotations too.
			require("of a pod's status, taintctl's role may change only the conditions Ready and ContainersReady",
				"!variables.ofStatus || variables.labels == variables.oldLabels && variables.annotations == variables.oldAnnotations",
				sameExcept("dyn(object.status)", "dyn(oldObject.status)", "conditions"),
				fmt.Sprintf("object.status.?conditions.orValue([]).filter(c, !(c.type in %[1]s)) ==\noldObject.status.?conditions.orValue([]).filter(c, !(c.type in %[1]s))", readiness)),
		},
	}
}

// sameExcept holds if two maps differ in that key at most.
func sameExcept(after, before, key string) string {
	return fmt.Sprintf("%[1]s.all(k, k == %[3]s || k in %[2]s && %[1]s[k] == %[2]s[k]) &&\n%[2]s.all(k, k == %[3]s || k in %[1]s)", after, before, literal(key))
}

func controlledByDeploymentOrReplicaSet(owners string) string {
	return fmt.Sprintf("%s.exists(o, o.?controller.orValue(false) && o.apiVersion == %s && o.kind in %s)",
		owners, literal(appsv1.SchemeGroupVersion.String()), literals(cluster.KindDeployment, cluster.KindReplicaSet))
}
