package precheck

import (
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

func TestAnAnnotationAnswersAFinding(t *testing.T) {
	mounting := func(name, path string) []clustertest.App {
		return []clustertest.App{{On: "n1 n2", Spec: "volumes: [{name: " + name + ", emptyDir: {}}], containers: [{name: main, volumeMounts: [{name: " + name + ", mountPath: " + path + "}]}]"}}
	}
	onWorkload := func(value string) func([]runtime.Object) {
		return func(objects []runtime.Object) {
			for _, o := range objects {
				if d, ok := o.(*appsv1.Deployment); ok {
					d.Annotations = map[string]string{cluster.AllowAnnotation: value}
				}
			}
		}
	}
	onNamespace := func(name string) func(*Input) {
		return func(in *Input) {
			in.Snapshot.Workloads() // What is cached must not outlast the annotation.
			for _, kind := range cluster.Kinds() {
				if kind.Resource == cluster.Namespaces {
					in.Snapshot.Put(kind, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{cluster.AllowAnnotation: "local-data"}}})
				}
			}
		}
	}
	data, blocks, allowed := mounting("work", "/data"), []string{"blocker local-data web"}, []string{"allowed local-data web"}
	runFixtures(t, []fixture{
		{name: "none", apps: data, want: blocks, says: []string{"would lose what it keeps"}},
		{name: "of its volume", apps: data, edit: onWorkload("downtime local-data:other,work"), want: allowed},
		{name: "of another volume", apps: data, edit: onWorkload("local-data:other"), want: blocks},
		{name: "of no volume", apps: data, edit: onWorkload("local-data:"), want: blocks},
		{name: "misspelled", apps: data, edit: onWorkload("localdata"), want: blocks, says: []string{`"localdata" in its taintctl/allow waives nothing`}},
		{name: "on its namespace", apps: data, input: onNamespace("shop"), want: allowed},
		{name: "on another", apps: data, input: onNamespace("bank"), want: blocks},
		{name: "what is not known is worded apart", apps: mounting("home", "/home/app/.app"), want: blocks, says: []string{"cannot tell"}},
		{name: "a volume that is named as a cache", apps: mounting("app-cache", "/var/app"), want: []string{"warning scratch-data web"}},
		{
			name: "what hurts others is the plan's to waive", nodes: []string{"n1 pool=batch", "n2"}, edit: onWorkload("no-capacity"),
			apps: []clustertest.App{{On: "n1", CPU: "2"}, {Name: "hog", On: "n2", CPU: "3"}}, want: []string{"blocker no-capacity web"},
		},
		{
			name: "so is the last Ready replica", apps: []clustertest.App{{On: "n1 n2?"}}, steps: evictSteps, edit: onWorkload("last-replica"),
			want: []string{"blocker last-replica web"},
		},
		{name: "but not at /data", apps: mounting("cache", "/data"), want: blocks},
	})

	deleted := withFiles(t, corev1.ReadWriteOnce, true, fixture{apps: []clustertest.App{{On: "n1", Spec: mountsFiles}}, edit: onWorkload("local-data local-data:files")})
	findings := Run(deleted.build(t)).Findings
	at := slices.Index(findingNames(findings), "blocker local-data web")
	if at < 0 || !findings[at].Waivable {
		t.Errorf("only the plan may give up a deleted claim, and yet:\n%s", findingsText(findings))
	}
}
