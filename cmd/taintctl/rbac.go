package main

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/taintctl/taintctl/internal/rbac"
)

func (a *app) rbacCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rbac PLAN",
		Short: "Print the least roles that run a plan",
		Long: `Print the least roles that run a plan and roll it back: a ClusterRole, and a Role in the state
namespace, both named taintctl-NAME. A plan with a run or outOfService also gets a Role that
reads the nodes' Leases, and one with scaleUp gets one for its placeholders. One with an image
may create pods in the state namespace, which is as good as root on every node. It needs no cluster.`,
		Example: `  # Let a pipeline's service account run a plan
  taintctl rbac plan.yaml --service-account ci/deployer | kubectl apply -f -

  # Let pull requests check it, and no more
  taintctl rbac plan.yaml --read-only --service-account ci/checker | kubectl apply -f -`,
		Args:              takesPlan(),
		ValidArgsFunction: completePlan,
	}
	account := cmd.Flags().String("service-account", "", "also bind the roles to this `NAMESPACE/NAME`")
	readOnly := cmd.Flags().Bool("read-only", false, "print the roles that check needs, named taintctl-NAME-check")

	cmd.RunE = func(_ *cobra.Command, args []string) error {
		subjects, err := serviceAccount(*account)
		if err != nil {
			return err
		}
		p, err := a.loadPlan(args[0])
		if err != nil {
			return err
		}
		name, rules := "taintctl-"+p.Name, rbac.ToOperate(p)
		if *readOnly {
			name, rules = name+"-check", rbac.ToCheck(p)
		}
		objects := slices.Concat(grant(name, "", rules.Cluster, subjects), grant(name, a.connection.stateNamespace, rules.State, subjects))
		if len(rules.NodeLeases) > 0 {
			objects = append(objects, grant(name+"-node-leases", corev1.NamespaceNodeLease, rules.NodeLeases, subjects)...)
		}
		for _, namespace := range slices.Sorted(maps.Keys(rules.ScaleUp)) {
			objects = append(objects, grant(name+"-scale-up", namespace, rules.ScaleUp[namespace], subjects)...)
		}
		var documents [][]byte
		for _, object := range objects {
			document, err := yaml.Marshal(object)
			if err != nil {
				return fmt.Errorf("encoding %s: %w", object.Kind, err)
			}
			documents = append(documents, document)
		}
		_, err = a.out.Write(bytes.Join(documents, []byte("---\n")))
		return err
	}
	return cmd
}

func serviceAccount(account string) ([]rbacv1.Subject, error) {
	if account == "" {
		return nil, nil
	}
	namespace, name, _ := strings.Cut(account, "/")
	if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, usagef("--service-account %q must be NAMESPACE/NAME, as in ci/deployer", account)
	}
	return []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}}, nil
}

// rbacObject is a role or a binding, of a namespace or of the cluster.
type rbacObject struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta   `json:"metadata"`
	Rules    []rbacv1.PolicyRule `json:"rules,omitempty"`
	RoleRef  rbacv1.RoleRef      `json:"roleRef,omitzero"`
	Subjects []rbacv1.Subject    `json:"subjects,omitempty"`
}

// grant gives a role, and its binding if there are subjects. Without a namespace they are the cluster's.
func grant(name, namespace string, rules []rbacv1.PolicyRule, subjects []rbacv1.Subject) []rbacObject {
	role := rbacObject{Metadata: metav1.ObjectMeta{Name: name, Namespace: namespace}}
	role.APIVersion, role.Kind = rbacv1.SchemeGroupVersion.String(), "Role"
	if namespace == "" {
		role.Kind = "ClusterRole"
	}
	binding := role
	binding.Kind, binding.Subjects = role.Kind+"Binding", subjects
	binding.RoleRef = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: role.Kind, Name: name}
	role.Rules = rules
	if len(subjects) == 0 {
		return []rbacObject{role}
	}
	return []rbacObject{role, binding}
}
