package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/textfile"
)

// Apply lays the manifests in a file or folder ("-" is stdin) over the snapshot; see cluster.Snapshot.Apply.
// Objects without a namespace go into the one given. If any manifest is bad, the snapshot stays as it was.
func Apply(snapshot *cluster.Snapshot, path string, stdin io.Reader, namespace string) (err error) {
	var objects []cluster.Object
	var p *parser
	var replicas int
	p = newParser(func(k cluster.Kind, o cluster.Object) error {
		if conventions.HelmTest(o.GetAnnotations()) {
			p.skipped["Helm test hook"] = true
			return nil
		}
		o.SetNamespace(namespaceOf(k, o, cmp.Or(namespace, metav1.NamespaceDefault)))
		objects = append(objects, o)
		replicas += min(int(ptr.Deref(cluster.DeclaredReplicas(o), 0)), cluster.MaxDeclared)
		if replicas > maxReplicas {
			return fmt.Errorf("with it the manifests ask for more than the limit of %d replicas: check them in parts", maxReplicas)
		}
		return validate(o)
	})
	p.kinds = slices.DeleteFunc(p.kinds, func(k cluster.Kind) bool { return k.Resource == cluster.ConfigMaps || k.Resource.OfWebhooks() })
	if path == "-" {
		path = "standard input"
		if stdin != nil {
			err = p.parse("stdin", stdin)
		}
	} else {
		err = p.parsePath(path)
	}
	if err != nil {
		return err
	}
	if len(objects)+len(p.skipped)+len(p.unread) == 0 || len(objects)+len(p.skipped) == 0 && p.unread["Kustomization"] {
		return fmt.Errorf("%s holds no Kubernetes objects: give YAML or JSON files, or pipe in the output of helm template or kustomize build", path)
	}
	for _, ref := range p.namedIn(cmp.Or(namespace, metav1.NamespaceDefault)) {
		snapshot.NoteObject(ref)
	}
	snapshot.Apply(objects, slices.Sorted(maps.Keys(p.skipped)), slices.Sorted(maps.Keys(p.unread)))
	return nil
}

func (p *parser) parsePath(root string) error {
	paths, err := textfile.List(root)
	if err != nil {
		return fmt.Errorf("reading manifests: %w", err)
	}
	for _, path := range paths {
		if err := p.parseFile(path); err != nil {
			return err
		}
	}
	return nil
}

// validate refuses what the API server would, where reading on would give a wrong answer.
func validate(o cluster.Object) error {
	if n := cluster.DeclaredReplicas(o); n != nil && *n < 0 {
		return errors.New("spec.replicas must not be negative")
	}
	var template *corev1.PodTemplateSpec
	switch o := o.(type) {
	case *policyv1.PodDisruptionBudget:
		return validateBudget(&o.Spec)
	case *appsv1.Deployment:
		template = &o.Spec.Template
	case *appsv1.StatefulSet:
		template = &o.Spec.Template
	case *appsv1.DaemonSet:
		template = &o.Spec.Template
	}
	if template != nil && (len(template.Spec.Containers) == 0 || len(template.Labels) == 0) {
		return errors.New("spec.template lacks labels or containers: if this is a patch, pipe in the output of kustomize build")
	}
	return nil
}

func validateBudget(spec *policyv1.PodDisruptionBudgetSpec) error {
	if spec.MinAvailable != nil && spec.MaxUnavailable != nil {
		return errors.New("set minAvailable or maxUnavailable, not both")
	}
	if amount := cmp.Or(spec.MinAvailable, spec.MaxUnavailable); amount != nil {
		if n, err := intstr.GetScaledValueFromIntOrPercent(amount, 100, true); err != nil || n < 0 {
			return fmt.Errorf("%q is neither a count (with no quotes) nor a percentage", amount.String())
		}
	}
	if _, err := metav1.LabelSelectorAsSelector(spec.Selector); err != nil {
		return fmt.Errorf("spec.selector: %w", err)
	}
	return nil
}
