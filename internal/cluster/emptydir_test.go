package cluster

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestAnEmptyDirIsScratchOnlyOnEvidence(t *testing.T) {
	at := func(path string) string { return "volumeMounts: [{name: v, mountPath: " + path + "}]" }
	const claim = "volumeMounts: [{name: disk, mountPath: /srv/disk}, {name: v, mountPath: /controller}]"
	for _, c := range []struct{ name, init, main, want string }{
		{"data", "", at("/tmp"), "scratch"},
		{"v", "", at("/var/run/app"), "scratch"},
		{"v", "", at("/var/cache/nginx/"), "scratch"},
		{"v", "", at("/home/app/.cache"), "scratch"},
		{"v", "", at("/var/lib/nginx/tmp"), "scratch"},
		{"v", "", at("/etc/nginx/conf.d"), "scratch"},
		{"v", "", at("/tmp") + ", args: [--cache-dir=/tmp/data]", "scratch"},
		{"v", "", at("/home/argocd") + ", image: quay.io/argoproj/argocd:v3", "scratch"},
		{"v", at("/out"), "", "scratch"},
		{"v", at("/out"), "volumeMounts: [{name: v, mountPath: /plugins, readOnly: true}]", "scratch"},
		{"v", at("/controller"), claim, "scratch"},

		{"tmp", "", "", "state"},
		{"tmp", "", at("/var/lib/postgresql"), "state"},
		{"v", "", at("/home/jovyan"), "state"},
		{"v", "", at("/config"), "state"},
		{"v", "", at("/tmp/kafka-logs"), "state"},
		{"v", "", at("/tmp/loki"), "state"},
		{"v", "", at("/var/log/fluentd-buffers"), "state"},
		{"v", "", at("/etc/app/data"), "state"},
		{"v", "", at("/tmp") + ", env: [{name: PGDATA, value: /tmp/pg}]", "state"},
		{"v", "", at("/tmp") + ", args: [--storage.tsdb.path=/tmp/x]", "state"},
		{"v", "", at("/tmp") + ", command: [sh, -c, 'etcd --data-dir /tmp/etcd']", "state"},
		{"v", "", at("/tmp") + ", env: [{name: URL, value: 'sqlite:////tmp/app.db'}]", "state"},
		{"v", at("/data"), at("/data"), "state"},
		{"v", at("/out"), at("/srv/site"), "state"},
		{"v", "", claim, "state"},
		{"v", at("/out") + ", restartPolicy: Always", "", "state"},
		{"v", "", "volumeMounts: [{name: v, mountPath: /tmp}, {name: v, mountPath: /prometheus}]", "state"},
		{"istio-data", "", at("/var/lib/mysql"), "state"},

		{"istio-data", "", at("/var/lib/istio/data"), "injected"},
	} {
		var spec corev1.PodSpec
		text := "{initContainers: [{" + c.init + "}], containers: [{" + c.main + "}], volumes: [{name: v, emptyDir: {}}, {name: disk, persistentVolumeClaim: {claimName: a}}]}"
		if err := yaml.UnmarshalStrict([]byte(strings.ReplaceAll(text, "name: v,", "name: "+c.name+",")), &spec); err != nil {
			t.Fatal(err)
		}
		got, summary := "injected", summarise(trimSpec(&spec, nil))
		if len(summary.EmptyDirs) > 0 {
			got = "state"
		} else if len(summary.Scratch) > 0 {
			got = "scratch"
		}
		if got != c.want {
			t.Errorf("%s with init {%s} and main {%s} is %s, want %s", c.name, c.init, c.main, got, c.want)
		}
	}
}
