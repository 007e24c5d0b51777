package precheck

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/internal/comeback"
)

// database is a StatefulSet with one pod to move.
func database(spec string) []clustertest.App {
	return []clustertest.App{{Kind: "StatefulSet", Name: "db", On: "n1 n2", Spec: spec}}
}

// answering has the API server give this verdict on every draft, and find none of the objects that they need.
func answering(verdict comeback.Verdict) func(*Input) {
	return answeringWith(comeback.DryRun{Verdict: verdict, Says: "so it says"})
}

func admitting(made comeback.Made) func(*Input) {
	return answeringWith(comeback.DryRun{Verdict: comeback.Admitted, Made: &made})
}

func answeringWith(answer comeback.DryRun) func(*Input) {
	return func(in *Input) {
		in.Evidence = comeback.Evidence{DryRuns: map[cluster.TemplateID]comeback.DryRun{}, Exists: map[cluster.Ref]bool{}}
		for _, draft := range Drafts(*in) {
			in.Evidence.DryRuns[draft.Template] = answer
			for _, need := range draft.Needs() {
				in.Evidence.Exists[need] = false
			}
		}
	}
}

func TestTheAnswerToADryRun(t *testing.T) {
	blocks := []string{"blocker cannot-return db"}
	withQuota := func(pods int) []clustertest.App {
		apps := database("")
		apps[0].Quota = fmt.Sprintf("hard: {pods: %d}", pods)
		return apps
	}
	fiveCPUs := cluster.Additions{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("5")}}
	operators := []clustertest.App{{Kind: "Database", Name: "db", On: "n1 n2"}}
	withPool := []string{"n1 pool=batch", "n2", "n3 pool=x +pool=x:NoSchedule"}
	toPool := cluster.Additions{NodeSelector: map[string]string{"pool": "x"}}
	intoPool := cluster.Additions{NodeSelector: toPool.NodeSelector, Tolerations: []corev1.Toleration{{Key: "pool", Value: "x"}}}
	stranded := []string{"blocker stranded db"}
	runFixtures(t, []fixture{
		{name: "admitted", apps: database(""), input: answering(comeback.Admitted)},
		{name: "refused", apps: database(""), input: answering(comeback.Refused), want: blocks, says: []string{"is refused: so it says"}},
		{name: "also for a surge", apps: []clustertest.App{{Name: "db", On: "n1"}}, input: answering(comeback.Refused), want: blocks},
		{
			name: "an operator's replica that it restarts itself", input: answering(comeback.Refused), want: blocks,
			apps: []clustertest.App{{Kind: "Database", Name: "db", On: "n1 n2", Spec: "restartPolicy: Never", Budgets: []string{"min 1"}}},
		},
		{name: "waived", apps: database(""), input: answering(comeback.Refused), more: "allow: [finding: cannot-return]", want: []string{"allowed cannot-return db"}},
		{name: "a webhook is down", apps: database(""), input: answering(comeback.WebhookDown), want: blocks, says: []string{"get that webhook to answer"}},
		{name: "a quota that is exactly full", apps: withQuota(2), input: answering(comeback.OverQuota)},
		{name: "a quota that was lowered", apps: withQuota(1), input: answering(comeback.OverQuota), want: blocks, says: []string{"ResourceQuota shop/db"}},
		{
			name: "a default request has outgrown the quota", want: blocks,
			apps:  []clustertest.App{{Kind: "StatefulSet", Name: "db", On: "n1 n2", CPU: "500m", Quota: "hard: {requests.cpu: 1200m}"}},
			input: answeringWith(comeback.DryRun{Verdict: comeback.OverQuota, Charged: corev1.ResourceList{corev1.ResourceRequestsCPU: resource.MustParse("1")}}),
		},
		{name: "or the nodes", apps: database(""), input: admitting(comeback.Made{Additions: fiveCPUs}), want: stranded},
		{name: "also for an operator's pod", apps: operators, input: admitting(comeback.Made{Additions: fiveCPUs}), want: stranded},
		{name: "unless its copy got a second sidecar", apps: operators, input: admitting(comeback.Made{Containers: []string{"proxy"}, Additions: fiveCPUs})},
		{name: "admission now adds a selector", nodes: withPool, apps: database(""), input: admitting(comeback.Made{Additions: toPool}), want: stranded},
		{name: "and its toleration", nodes: withPool, apps: database(""), input: admitting(comeback.Made{Additions: intoPool})},
		{name: "a crashing pod has nothing to lose", apps: database(""), edit: editPods(inPod("db-0", failing(false))), input: answering(comeback.Refused)},
		{name: "one whose sidecar crashes has", apps: database(""), edit: editPods(inPod("db-0", failing(true))), input: answering(comeback.Refused), want: blocks},
		{name: "a taint moves no pod", apps: database(""), steps: hardSteps, input: answering(comeback.Refused)},
		{
			name: "no right", apps: database(""), input: func(in *Input) { in.Evidence.Gaps = []string{"your role may not"} },
			want: []string{"warning unchecked"}, says: []string{"your role may not"},
		},
	})
}

func TestWhatAReplacementNeeds(t *testing.T) {
	const mounted = "containers: [{name: main, volumeMounts: [{name: v, mountPath: /etc/app, readOnly: true}]}], "
	var fixtures []fixture
	for spec, missing := range map[string]string{
		mounted + "volumes: [{name: v, configMap: {name: a}}]":                                               "ConfigMap shop/a",
		mounted + "volumes: [{name: v, configMap: {name: a, optional: true}}]":                               "",
		mounted + "volumes: [{name: v, secret: {secretName: a}}]":                                            "Secret shop/a",
		mounted + "volumes: [{name: v, projected: {sources: [secret: {name: a}]}}]":                          "Secret shop/a",
		mounted + "volumes: [{name: v, projected: {sources: [configMap: {name: kube-root-ca.crt}]}}]":        "",
		mounted + "volumes: [{name: v, csi: {driver: d, nodePublishSecretRef: {name: a}}}]":                  "Secret shop/a",
		"volumes: [{name: unmounted, configMap: {name: a}}]":                                                 "",
		"containers: [{name: main, envFrom: [secretRef: {name: a}]}]":                                        "Secret shop/a",
		"initContainers: [{name: first, env: [{name: A, valueFrom: {configMapKeyRef: {name: a, key: a}}}]}]": "ConfigMap shop/a",
		"imagePullSecrets: [name: a]":                                                                        "",
		"serviceAccountName: a":                                                                              "ServiceAccount shop/a",
		"serviceAccountName: default":                                                                        "",
		"priorityClassName: a":                                                                               "PriorityClass a",
		"runtimeClassName: a":                                                                                "RuntimeClass a",
	} {
		f := fixture{name: spec, apps: database(spec), input: answering(comeback.Unknown)}
		if missing != "" {
			f.want, f.says = []string{"blocker cannot-return db"}, []string{"it needs " + missing + ", which does not exist"}
		}
		fixtures = append(fixtures, f, fixture{name: "with no evidence: " + spec, apps: database(spec)})
	}
	runFixtures(t, fixtures)
}

// adding puts further objects into the snapshot.
func adding(t *testing.T, f fixture, objects ...runtime.Object) fixture {
	then := f.input
	f.input = func(in *Input) {
		in.Snapshot = cluster.FromObjects(append(f.objects(t), objects...)...)
		if then != nil {
			then(in)
		}
	}
	return f
}

func TestPodSecurityWithNoDryRun(t *testing.T) {
	enforcing := func(level string, f fixture) fixture {
		labels := map[string]string{"pod-security.kubernetes.io/enforce": level}
		return adding(t, f, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop", Labels: labels}})
	}
	blocks := []string{"blocker cannot-return db"}
	runFixtures(t, []fixture{
		enforcing("privileged", fixture{name: "anything goes", apps: database("hostPID: true")}),
		enforcing("baseline", fixture{name: "a plain pod", apps: database("")}),
		enforcing("baseline", fixture{name: "the host's processes", apps: database("hostPID: true"), want: blocks, says: []string{"host namespaces"}}),
		enforcing("restricted", fixture{name: "a plain pod is not restricted", apps: database(""), want: blocks}),
		enforcing("restricted", fixture{name: "a dry run knows of exemptions", apps: database(""), input: answering(comeback.Admitted)}),
	})
}

func TestTheDraftsOfPodsThatAreEvictedFirstComeFirst(t *testing.T) {
	f := fixture{apps: append(database(""), clustertest.App{Name: "api", On: "n1 n1"}, clustertest.App{Kind: "Job", Name: "awaited", On: "n1"})}
	var owners []string
	for _, draft := range Drafts(f.build(t)) {
		owners = append(owners, draft.Template.Owner.Name)
	}
	if want := []string{"db", "api-1"}; !slices.Equal(owners, want) {
		t.Errorf("the drafts are of %v, want %v", owners, want)
	}
}
