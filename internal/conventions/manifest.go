package conventions

import (
	"cmp"
	"strconv"
	"strings"
)

// KustomizeGroup is the API group of a Kustomization.
const KustomizeGroup = "kustomize.config.k8s.io"

// KustomizeTransformers lists the fields by which a Kustomization changes what the files beside it say.
func KustomizeTransformers() []string {
	return []string{"patches", "patchesStrategicMerge", "patchesJson6902", "replacements", "replicas", "components", "transformers", "namespace", "namePrefix", "nameSuffix"}
}

// HelmTest reports whether an object with these annotations is one that only helm test creates.
func HelmTest(annotations map[string]string) bool {
	return strings.HasPrefix(annotations["helm.sh/hook"], "test")
}

// Revision is the number that a Deployment or an Argo Rollout has given to a ReplicaSet with these annotations, or 0.
func Revision(annotations map[string]string) int {
	number, _ := strconv.Atoi(cmp.Or(annotations["deployment.kubernetes.io/revision"], annotations["rollout.argoproj.io/revision"]))
	return number
}
