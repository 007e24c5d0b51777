package precheck

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

func TestStateBlocksAndScratchWarns(t *testing.T) {
	const mixed = "volumes: [{name: tmp, emptyDir: {}}, {name: db, emptyDir: {}}, {name: work, emptyDir: {}}], containers: [{name: main, volumeMounts: " +
		"[{name: tmp, mountPath: /tmp}, {name: db, mountPath: /db}, {name: work, mountPath: /work}]}]"
	const postgres = "volumes: [{name: scratch-data, emptyDir: {}}], containers: [{name: postgres, volumeMounts: " +
		"[{name: scratch-data, mountPath: /run}, {name: scratch-data, mountPath: /controller}]}]"
	apps := []clustertest.App{{On: "n1 n2", Spec: mixed}}
	runFixtures(t, []fixture{
		{name: "only what may be state blocks", apps: apps, want: []string{"blocker local-data web"}, says: []string{"emptyDir db at /db and the emptyDir work at /work", "workloads: [shop/web], volumes: [db, work]}"}},
		{
			name: "a waiver of one volume leaves the other", apps: apps, more: "allow: [{finding: local-data, volumes: [work]}]",
			want: []string{"blocker local-data web"}, says: []string{"emptyDir db at /db\n", "volumes: [db]}"},
		},
		{
			name: "waivers of both lift it", apps: apps, more: "allow: [{finding: local-data, volumes: [work]}, {finding: local-data, volumes: [db]}]",
			want: []string{"allowed local-data web"},
		},
		{
			name: "a database operator's scratch volume only warns", want: []string{"warning scratch-data web"},
			apps: []clustertest.App{{On: "n1 n2", Spec: postgres, Labels: map[string]string{"cnpg.io/cluster": "pg"}}},
		},
	})
}

func TestStateOnAnyVolumeThatStaysBehindIsReported(t *testing.T) {
	with := func(source, path string) []clustertest.App {
		return []clustertest.App{{On: "n1 n2", Spec: "volumes: [{name: v, " + source + "}], containers: [{name: main, volumeMounts: [{name: v, mountPath: " + path + "}]}]"}}
	}
	blocks, warns := []string{"blocker local-data web"}, []string{"warning local-data web"}
	runFixtures(t, []fixture{
		{name: "state in memory", apps: with("emptyDir: {medium: Memory}", "/data"), want: blocks, says: []string{"memory emptyDir v at /data"}},
		{name: "its waiver", apps: with("emptyDir: {medium: Memory}", "/data"), more: "allow: [{finding: local-data, volumes: [v]}]", want: []string{"allowed local-data web"}},
		{name: "something unknown in memory", apps: with("emptyDir: {medium: Memory}", "/work"), want: warns},
		{name: "a directory that is made for it", apps: with("hostPath: {path: /srv/ci, type: DirectoryOrCreate}", "/var/jenkins_home"), want: blocks},
		{name: "one that is named like state", apps: with("hostPath: {path: /mnt/data/ci}", "/var/jenkins_home"), want: blocks},
		{name: "something unknown on the node", apps: with("hostPath: {path: /opt/tools}", "/tools"), want: warns},
		{name: "scratch on the node", apps: with("hostPath: {path: /mnt/fast, type: DirectoryOrCreate}", "/tmp")},
		{name: "state on the node", apps: with("hostPath: {path: /mnt/pg}", "/data"), want: blocks, says: []string{"nothing ties the pod", "hostPath v at /data"}},
	})
}

func TestWherePodsLand(t *testing.T) {
	const spot = "n3 karpenter.sh/capacity-type=spot"
	apps := []clustertest.App{{On: "n1 n2"}}
	runFixtures(t, []fixture{
		{name: "a spot node that would take the pod", nodes: []string{"n1 pool=batch", "n2", spot}, apps: apps, want: []string{"warning lands-on-spot web"}},
		{name: "one that is tainted", nodes: []string{"n1 pool=batch", "n2", spot + " +spot=true:NoSchedule"}, apps: apps},
		{name: "a pod that is on spot already", nodes: []string{"n1 pool=batch karpenter.sh/capacity-type=spot", "n2", spot}, apps: apps},
		{
			name: "the last node of a volume's zone", nodes: []string{"n1 pool=batch topology.kubernetes.io/zone=b", "n2 topology.kubernetes.io/zone=a"},
			apps: []clustertest.App{{Kind: "StatefulSet", On: "n1", LocalVolumes: true}},
			edit: func(objects []runtime.Object) {
				for _, o := range objects {
					if v, ok := o.(*corev1.PersistentVolume); ok {
						v.Spec.NodeAffinity.Required.NodeSelectorTerms = []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
							{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{"b"}},
						}}}
					}
				}
			},
			want: []string{"blocker stranded web"}, says: []string{"add a node in b, where its volume is"},
		},
	})
}

func TestADaemonSetIsAskedToTolerateOnlyWhereThatHelps(t *testing.T) {
	agent := func(hostPath string) []clustertest.App {
		return []clustertest.App{{Kind: "DaemonSet", On: "n1 n2", Spec: "priorityClassName: system-node-critical, volumes: [{name: host, hostPath: {path: " + hostPath + "}}]"}}
	}
	blocks, warns := []string{"blocker daemonset-excluded web"}, []string{"warning daemonset-excluded web"}
	runFixtures(t, []fixture{
		{name: "a network agent", apps: agent("/etc/cni/net.d"), steps: rollingSteps, want: blocks},
		{name: "a log shipper", apps: agent("/var/log"), steps: rollingSteps, want: warns},
		{name: "a device plugin with no device", apps: agent("/var/lib/kubelet/device-plugins"), steps: rollingSteps, want: warns},
		{
			name: "a device plugin with one", apps: agent("/var/lib/kubelet/device-plugins"), steps: rollingSteps, want: blocks,
			nodes: []string{"n1 pool=batch nvidia.com/gpu:1", "n2"},
		},
		{name: "nodes that are retired", apps: agent("/etc/cni/net.d"), steps: "[drain: {evict: all}]"},
	})
}
