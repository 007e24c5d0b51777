package harness

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Context is the name of the one context in the kubeconfigs that taintctl is given.
const Context = "sandbox"

// accountPrefix starts the user name of every account that taintctl runs as.
// The audit policy logs all that they do.
const accountPrefix = "system:serviceaccount:default:"

// Allow makes an RBAC rule from space-separated lists, for resources of any API
// group: Allow("get list watch", "pods nodes").
func Allow(verbs, resources string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{"*"}, Verbs: strings.Fields(verbs), Resources: strings.Fields(resources)}
}

// Role returns a CLI whose user has these rights, in every namespace, and no others.
func (c *Cluster) Role(rules ...rbacv1.PolicyRule) CLI {
	c.t.Helper()
	return c.RoleIn(metav1.NamespaceAll, rules...)
}

// RoleIn returns a CLI whose user has these rights in one namespace, and no others.
func (c *Cluster) RoleIn(namespace string, rules ...rbacv1.PolicyRule) CLI {
	c.t.Helper()
	name := "limited-" + strings.ToLower(rand.Text()[:6])
	cli := c.Account(name)
	c.Create(&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}, Rules: rules})
	meta := metav1.ObjectMeta{Namespace: namespace, Name: name}
	role := rbacv1.RoleRef{Kind: "ClusterRole", Name: name}
	if namespace == metav1.NamespaceAll {
		c.Create(&rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: role, Subjects: subjects(name)})
	} else {
		c.Create(&rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: role, Subjects: subjects(name)})
	}
	if len(rules) > 0 {
		c.AwaitAccess(name, namespace, rules[0])
	}
	return cli
}

// Account creates the service account default/<name>, with no rights, and returns
// a CLI that runs as it. The test binds roles to it and calls [Cluster.AwaitAccess].
func (c *Cluster) Account(name string) CLI {
	c.t.Helper()
	token, err := c.cp.addAccount(c.t.Context(), name, nil)
	c.must(err)
	return c.WithKubeconfig(c.kubeconfigWith(token))
}

// AwaitAccess returns once the authorizer, which works from a cache, grants an
// account the first verb on the first resource of the rule.
func (c *Cluster) AwaitAccess(account, namespace string, rule rbacv1.PolicyRule) {
	c.t.Helper()
	attributes := &authorizationv1.ResourceAttributes{Namespace: namespace, Group: rule.APIGroups[0], Verb: rule.Verbs[0]}
	attributes.Resource, attributes.Subresource, _ = strings.Cut(rule.Resources[0], "/")
	if len(rule.ResourceNames) > 0 {
		attributes.Name = rule.ResourceNames[0]
	}
	review := &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{User: accountPrefix + account, ResourceAttributes: attributes},
	}
	c.Eventually("the role of "+account+" to take effect", func() bool {
		answer, err := c.Client.AuthorizationV1().SubjectAccessReviews().Create(c.t.Context(), review, metav1.CreateOptions{})
		c.must(err)
		return answer.Status.Allowed
	})
}

// Via returns a CLI that reaches the cluster through a proxy at a plain http://
// address. Kubernetes clients send no credentials without TLS, so the proxy adds
// them: see [CLI.RESTConfig].
func (cli CLI) Via(proxyURL string) CLI {
	cli.t.Helper()
	return cli.WithKubeconfig(cli.writeKubeconfig(&clientcmdapi.Cluster{Server: proxyURL}, ""))
}

func (c *Cluster) kubeconfigWith(token string) string {
	c.t.Helper()
	return c.writeKubeconfig(&clientcmdapi.Cluster{Server: c.cp.config.Host, CertificateAuthorityData: slices.Clone(c.cp.config.CAData)}, token)
}

func (cli CLI) writeKubeconfig(cluster *clientcmdapi.Cluster, token string) string {
	cli.t.Helper()
	text, err := clientcmd.Write(clientcmdapi.Config{
		CurrentContext: Context,
		Contexts:       map[string]*clientcmdapi.Context{Context: {Cluster: Context, AuthInfo: "operator"}},
		Clusters:       map[string]*clientcmdapi.Cluster{Context: cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"operator": {Token: token}},
	})
	cli.must(err)
	return cli.File("kubeconfig-"+rand.Text()[:6], string(text))
}

func subjects(account string) []rbacv1.Subject {
	return []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: metav1.NamespaceDefault, Name: account}}
}

// addAccount creates a service account, binds the role to it if there is one, and returns its token.
func (cp *controlPlane) addAccount(ctx context.Context, name string, role *rbacv1.RoleRef) (string, error) {
	meta := metav1.ObjectMeta{Name: name}
	accounts := cp.client.CoreV1().ServiceAccounts(metav1.NamespaceDefault)
	if _, err := accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: meta}, metav1.CreateOptions{}); ignoreExists(err) != nil {
		return "", fmt.Errorf("creating the account %s: %w", name, err)
	}
	if role != nil {
		binding := &rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: *role, Subjects: subjects(name)}
		if _, err := cp.client.RbacV1().ClusterRoleBindings().Create(ctx, binding, metav1.CreateOptions{}); ignoreExists(err) != nil {
			return "", fmt.Errorf("binding a role to %s: %w", name, err)
		}
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 60 * 60))}}
	answer, err := accounts.CreateToken(ctx, name, request, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("asking for a token for %s: %w", name, err)
	}
	return answer.Status.Token, nil
}
