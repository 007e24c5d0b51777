package precheck

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/internal/toleration"
)

func TestPatches(t *testing.T) {
	const intended, tolerate = "intended: [shop/web, shop/main]", "{key: dedicated, value: batch, effect: NoSchedule}"
	web := func(app clustertest.App) []clustertest.App {
		app.On = "n1"
		return []clustertest.App{app}
	}
	keeping := func(source string) string {
		return "volumes: [{name: v, " + source + "}], containers: [{name: c, volumeMounts: [{name: v, mountPath: /data}]}]"
	}
	onHost := keeping("hostPath: {path: /mnt/db}")
	for _, c := range []struct {
		fixture
		patch string
	}{
		{fixture{name: "an intended workload gets both", apps: web(clustertest.App{}), more: intended}, tolerate + " pool=batch"},
		{fixture{name: "one that is pinned needs only the toleration", apps: web(clustertest.App{Spec: inPool}), more: intended}, tolerate},
		{fixture{name: "one that tolerates needs only the selector", apps: web(clustertest.App{Spec: toleratesTaint}), more: intended}, "pool=batch"},
		{fixture{name: "a label that the nodes lack yet", apps: web(clustertest.App{}), more: intended + "\nlabels: {for: batch}"}, tolerate + " its nodeSelector needs labels"},
		{fixture{name: "a volume on another node", apps: []clustertest.App{{Kind: "StatefulSet", On: "n2", LocalVolumes: true}}, more: intended}, tolerate + " it gets no nodeSelector"},
		{fixture{name: "too little room in the pool", apps: []clustertest.App{{On: "n2 n3", CPU: "3"}}, more: intended}, tolerate + " it gets no nodeSelector"},
		{fixture{name: "replicas that keep apart", apps: []clustertest.App{{On: "n2 n3", Spec: onePerNode}}, more: intended}, tolerate + " it gets no nodeSelector"},
		{fixture{name: "another taint on the pool", nodes: []string{"n1 pool=batch +spot:NoSchedule", "n2"}, apps: []clustertest.App{{On: "n2"}}, more: intended}, tolerate + " it gets no nodeSelector"},
		{fixture{name: "devices that may draw it", apps: web(clustertest.App{Spec: "resourceClaims: [{name: gpu, resourceClaimTemplateName: unread}]"}), more: intended}, tolerate},
		{fixture{name: "a hostPath on another node", apps: []clustertest.App{{On: "n2", Spec: onHost}}, more: intended}, tolerate + " it gets no nodeSelector, since its pods could leave their hostPath"},
		{fixture{name: "one in a pool of two", nodes: []string{"n1 pool=batch", "n2 pool=batch", "n3"}, apps: web(clustertest.App{Spec: onHost}), more: intended},
			tolerate + " it gets no nodeSelector, since its pods could leave their hostPath behind: move that data to a PersistentVolumeClaim, or waive local-data the change restarts its pods"},
		{fixture{name: "one on the pool's only node", apps: web(clustertest.App{Spec: onHost}), more: intended}, tolerate + " pool=batch"},
		{fixture{name: "one that is waived", apps: []clustertest.App{{On: "n2", Spec: onHost}}, more: intended + "\nallow: [finding: local-data]"}, tolerate + " pool=batch"},
		{fixture{name: "state in an emptyDir", apps: web(clustertest.App{Spec: keeping("emptyDir: {}")}), more: intended}, tolerate + " pool=batch the change restarts its pods, so first save"},
		{fixture{name: "a DaemonSet is not pinned", apps: web(clustertest.App{Kind: "DaemonSet"}), steps: noExecuteSteps}, "{key: dedicated, value: batch}"},
		{fixture{name: "a DaemonSet that the policy would refuse", apps: web(clustertest.App{Kind: "DaemonSet"}), more: "intended: [data/*]"},
			"it gets no toleration, since the plan's policy would then refuse its pods: if it is to run on these nodes, add shop/web to exceptions"},
		{fixture{name: "an excepted DaemonSet", apps: web(clustertest.App{Kind: "DaemonSet"}), more: "intended: [data/*]\nexceptions: [shop/web]"}, tolerate},
		{fixture{name: "an intended DaemonSet", apps: web(clustertest.App{Kind: "DaemonSet"}), more: intended}, tolerate},
		{fixture{name: "a stranger that can move", apps: web(clustertest.App{})}, ""},
		{fixture{name: "stranded, with nobody intended", apps: web(clustertest.App{Spec: inPool})}, tolerate},
		{fixture{name: "stranded, and not intended", apps: web(clustertest.App{Spec: inPool}), more: "intended: [data/*]"}, "it can run only on these nodes, and is not intended"},
		{fixture{name: "waived", apps: web(clustertest.App{Kind: "DaemonSet"}), more: "allow: [{finding: daemonset-excluded}]"}, ""},
		{fixture{name: "an operator's", apps: web(clustertest.App{Name: "child", Under: "Cluster"}), more: intended}, "an operator writes its pods: make the change in Cluster shop/main"},
	} {
		var parts []string
		for _, p := range Patches(c.build(t)) {
			for _, added := range p.Tolerations {
				parts = append(parts, toleration.Text(added))
			}
			if len(p.NodeSelector) > 0 {
				parts = append(parts, labels.Set(p.NodeSelector).String())
			}
			parts = append(parts, p.Left...)
		}
		got := strings.Join(parts, " ")
		if len(parts) > 0 && !strings.HasSuffix(got, "}") && !strings.HasSuffix(got, "=batch") {
			got = got[:min(len(got), max(1, len(c.patch)))]
		}
		if diff := cmp.Diff(c.patch, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.name, diff)
		}
	}
}
