package conventions

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestAnEmptyDirIsScratchOnlyOnEvidence(t *testing.T) {
	at := func(path string) string { return "volumeMounts: [{name: v, mountPath: " + path + "}]" }
	beside := func(path, claim string) string {
		return "volumeMounts: [{name: disk, mountPath: " + claim + "}, {name: v, mountPath: " + path + "}]"
	}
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
		{"v", "", at("/tmp") + ", args: [--cert-dir=/tmp], env: [{name: HOME, value: /tmp}, {name: JAVA_OPTS, value: -Xmx1g -Djava.io.tmpdir=/tmp}]", "scratch"},
		{"v", "", at("/tmp") + ", command: [sh, -c, 'mkdir -p /tmp/a && touch /tmp/up; exec app --pid-file /tmp/a/p']", "scratch"},
		{"v", "", at("/run/app") + ", env: [{name: DB_URL, value: 'unix:///run/app/db.sock'}]", "scratch"},
		{"v", "", at("/cache") + ", args: [--dir=/cache, '--upstream=http://cache/data']", "scratch"},
		{"v", "", at("/docker-entrypoint.d"), "scratch"},
		{"v", "", at("/opt/app/logs"), "scratch"},
		{"v", "", at("/var/log/mongodb"), "scratch"},
		{"v", "", at("/opt/bitnami/mongodb/conf"), "scratch"},
		{"v", "", at("/opt/bitnami/mariadb/tmp") + ", args: [--pid-file=/opt/bitnami/mariadb/tmp/pid]", "scratch"},
		{"v", "", at("/opt/bitnami/mariadb/logs"), "scratch"},
		{"v", "", at("/usr/local/etc/haproxy"), "scratch"},
		{"v", at("/rules") + ", restartPolicy: Always", at("/rules"), "scratch"},
		{"v", at("/tmp/dashboards") + ", restartPolicy: Always, env: [{name: FOLDER, value: /tmp/dashboards}]", at("/tmp/dashboards"), "scratch"},
		{"v", at("/out"), beside("/var/lib/rabbitmq/", "/var/lib/rabbitmq/mnesia/"), "scratch"},
		{"v", "", beside("/opt/bitnami/mq/.mq", "/opt/bitnami/mq/.mq/mnesia") + ", env: [{name: MNESIA_DIR, value: /opt/bitnami/mq/.mq/mnesia/a}]", "scratch"},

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
		{"v", at("/controller"), claim, "state"},
		{"v", at("/bitnami/kafka"), beside("/bitnami/kafka", "/opt/bitnami/kafka/logs"), "state"},
		{"v", at("/var/jenkins_home"), beside("/var/jenkins_home", "/var/jenkins_home/backup"), "state"},
		{"v", at("/bitnami/mysql"), beside("/bitnami/mysql", "/mnt/data"), "state"},
		{"v", at("/export"), beside("/export", "/certs"), "state"},
		{"v", at("/config"), beside("/config", "/config/data"), "state"},
		{"v", "", beside("/opt/bitnami/mq/.mq", "/logs") + ", env: [{name: MNESIA_DIR, value: /opt/bitnami/mq/.mq/mnesia/a}]", "state"},
		{"v", "", at("/var/run/etcd") + `, args: [sh, -c, 'exec etcd --data-dir="/var/run/etcd/default.etcd"']`, "state"},
		{"v", "", at("/tmp") + ", args: [mongod, --dbpath, /tmp/m]", "state"},
		{"v", "", at("/tmp") + ", args: [redis-server, --dir, /tmp]", "state"},
		{"v", "", at("/tmp") + ", args: [-js, -sd, /tmp/nats]", "state"},
		{"v", "", at("/tmp") + ", env: [{name: KAFKA_LOG_DIRS, value: '/mnt/a,/tmp/combined-logs'}]", "state"},
		{"v", "", at("/tmp") + ", env: [{name: URI, value: 'sqlite:////tmp/app?mode=a:b'}]", "state"},
		{"v", "", at("/tmp") + ", env: [{name: JAVA_OPTS, value: -Xmx1g -Dindex.dir=/tmp/i}]", "state"},
		{"v", "", at("/tmp") + ", env: [{name: INDEX_PATH, value: /tmp/i}]", "state"},
		{"v", at("/etc/pihole"), at("/etc/pihole"), "state"},
		{"v", "", at("/etc/openvpn/certs"), "state"},
		{"v", "", at("/opt/splunk/etc"), "state"},
		{"v", "", at("/var/log/jobs"), "state"},
		{"v", "", at("/kafka/logs"), "state"},
		{"v", "", at("/data/logs"), "state"},
		{"v", "", at("/rules"), "state"},
		{"v", at("/var/lib"), at("/var/lib"), "state"},
		{"v", "", at("/opt/app/config"), "state"},
		{"v", "", at("/bitnami/mongodb"), "state"},
		{"v", "", at("/opt/bitnami/mongodb/data"), "state"},
		{"v", at("/out") + ", restartPolicy: Always", "", "state"},
		{"v", "", "volumeMounts: [{name: v, mountPath: /tmp}, {name: v, mountPath: /prometheus}]", "state"},
		{"istio-data", "", at("/var/lib/mysql"), "state"},
		{"redis-cache", "", at("/redis") + ", args: [--dir, /redis]", "state"},
		{"redis-cache", "", at("/redis") + ", env: [{name: REDIS_ARGS, value: --dir /redis}]", "state"},
		{"redis-cache", "", at("/redis") + ", workingDir: /redis", "state"},
		{"minio-cache", "", at("/export") + ", args: [server, /export]", "state"},
		{"app-cache", "", at("/var/app") + ", args: [--cache-dir=/var/app]", "scratch"},
		{"socket-dir", "", at("/plugin") + ", args: [--csi-address=/plugin/csi.sock]", "scratch"},
		{"socket-dir", "", at("/uwsgi") + ", args: [gunicorn, --bind, /uwsgi/app.sock, -p, /uwsgi/app.pid]", "scratch"},
		{"socket-dir", "", at("/redis") + ", args: [--listen, /redis/r.sock, /redis]", "state"},
		{"app-tmp", "", beside("/app", "/app/files") + ", args: [server, /app/files]", "scratch"},
		{"app-tmp", "", beside("/app", "/app/files") + ", workingDir: /app/files", "scratch"},
		{"app-tmp", "", beside("/app", "/app/files") + ", args: [server, /app/more]", "state"},
		{"redis-cache", "", "volumeMounts: [{name: settings, mountPath: /redis/redis.conf}, {name: v, mountPath: /redis}], args: [redis-server, /redis/redis.conf]", "state"},
		{"app-tmp", "", "volumeMounts: [{name: settings, mountPath: /app/setup}, {name: v, mountPath: /app}], args: [server, /app/setup/main]", "state"},
		{"app-tmp", "", "volumeMounts: [{name: secret, mountPath: /app/certs}, {name: v, mountPath: /app}], args: [--tls-cert=/app/certs/tls.crt]", "scratch"},
		{"app-tmp", "", "volumeMounts: [{name: secret, mountPath: /app/etc}, {name: v, mountPath: /app}], args: [server, /app/etc/app.conf]", "state"},
		{"app-tmp", "", "volumeMounts: [{name: disk, mountPath: /app/models, readOnly: true}, {name: v, mountPath: /app}], args: [--model, /app/models/x]", "scratch"},
		{"app-tmp", "", "volumeMounts: [{name: secret, mountPath: /app/etc}, {name: v, mountPath: /app}], args: [--config, /app/etc/config.json]", "state"},
		{"app-tmp", "", "volumeMounts: [{name: secret, mountPath: /app/etc}, {name: v, mountPath: /app}], args: [--config-dir=/app/etc]", "state"},
		{"app-tmp", "", "volumeMounts: [{name: secret, mountPath: /app/etc}, {name: v, mountPath: /app}], env: [{name: CONFIG_FILE, value: /app/etc/app.conf}]", "state"},
		{"app-tmp", "", "volumeMounts: [{name: settings, mountPath: /app/certs}, {name: v, mountPath: /app}], args: [--ca-file=/app/certs/ca.crt]", "scratch"},
		{"v", "", at("/tmp") + ", workingDir: /tmp, args: [--db=app.sqlite]", "state"},
		{"v", "", at("/tmp") + ", workingDir: /tmp, args: [redis-server, --appendonly, 'yes', --dir, .]", "state"},
		{"v", "", at("/tmp") + ", workingDir: /tmp, args: [./server, --db=postgres, --config=./app.yaml], env: [{name: DB_HOST, value: db}]", "scratch"},
		{"v", "", at("/tmp") + ", workingDir: /app, args: [--db=app.sqlite]", "scratch"},
		{"v", "", at("/scratch") + ", env: [{name: HOME, value: /scratch}, {name: PGDATA, value: $(HOME)/pg}]", "state"},
		{"v", "", at("/scratch") + ", env: [{name: HOME, value: /scratch}], args: ['--data-dir=$(HOME)/x']", "state"},
		{"v", "", at("/tmp") + ", workingDir: /tmp, args: [--storage.tsdb.path=data/]", "state"},
		{"v", "", at("/tmp") + ", workingDir: /tmp, args: [--data, ./x]", "state"},
		{"v", "", at("/tmp") + ", workingDir: /tmp, env: [{name: DATABASE_URL, value: 'file:./dev.db'}]", "state"},
		{"v", "", at("/tmp") + ", workingDir: /tmp, env: [{name: DATABASE_URL, value: 'sqlite:///app.db'}]", "state"},
		{"v", "", at("/tmp") + ", workingDir: /tmp, command: [sh, -c, ./start.sh], env: [{name: PYTHONPATH, value: .}]", "scratch"},
		{"v", "", at("/tmp") + ", workingDir: /tmp, command: [java, -cp, ., Main, --log-file=app.log]", "scratch"},
		{"v", "", at("/scratch") + ", env: [{name: HOME, value: /scratch}], command: [sh, -c, 'app --data-dir=$HOME/x']", "state"},
		{"v", "", at("/scratch") + ", env: [{name: HOME, value: /scratch}], command: [sh, -c, 'app --data-dir=${HOME}']", "state"},
		{"v", "", at("/tmp") + ", workingDir: /tmp, args: [-D, ./pgdata]", "state"},
		{"v", "", at("/tmp") + ", workingDir: /tmp, env: [{name: AWS_PROFILE, value: default}]", "scratch"},
		{"v", "", at("/app/tmp") + ", env: [{name: APP_HOME, value: /app}], args: ['--data-dir=$(APP_HOME)/tmp/db']", "state"},
		{"tmp", "", at("/var/log/audit"), "state"},
		{"sock-shop-orders", "", at("/orders"), "state"},

		{"istio-data", "", at("/var/lib/istio/data"), "injected"},
	} {
		var spec corev1.PodSpec
		text := "{initContainers: [{" + c.init + "}], containers: [{" + c.main + "}], volumes: [{name: v, emptyDir: {}}, {name: disk, persistentVolumeClaim: {claimName: a}}, " +
			"{name: settings, configMap: {name: a}}, {name: secret, secret: {secretName: a}}]}"
		if err := yaml.UnmarshalStrict([]byte(strings.ReplaceAll(text, "name: v,", "name: "+c.name+",")), &spec); err != nil {
			t.Fatal(err)
		}
		got := "injected"
		for _, v := range LocalVolumes(&spec, nil) {
			got = "state"
			if v.Use == Scratch {
				got = "scratch"
			}
		}
		if got != c.want {
			t.Errorf("%s with init {%s} and main {%s} is %s, want %s", c.name, c.init, c.main, got, c.want)
		}
	}
}

func TestStateOnOtherVolumesThatStayBehind(t *testing.T) {
	const memory, ephemeral = "emptyDir: {medium: Memory}", "ephemeral: {}"
	for _, c := range []struct {
		source, mount string
		want          []LocalVolume
	}{
		{memory, "/data", []LocalVolume{{Name: "v", Kind: MemoryEmptyDir, Use: HoldsState, Path: "/data"}}},
		{memory, "/work", []LocalVolume{{Name: "v", Kind: MemoryEmptyDir, Use: UnknownUse, Path: "/work"}}},
		{memory, "/dev/shm", nil},
		{ephemeral, "/var/lib/postgresql", []LocalVolume{{Name: "v", Kind: EphemeralVolume, Use: HoldsState, Path: "/var/lib/postgresql"}}},
		{ephemeral, "/scratch", nil},
		{"hostPath: {path: /mnt/pg}", "/var/lib/postgresql", []LocalVolume{{Name: "v", Kind: HostPath, Use: HoldsState, Path: "/var/lib/postgresql"}}},
		{"hostPath: {path: /mnt/pg}", "/data, readOnly: true", nil},
		{"hostPath: {path: /mnt/tools}", "/tools", []LocalVolume{{Name: "v", Kind: HostPath, Use: UnknownUse, Path: "/tools"}}},
		{"hostPath: {path: /var/lib/kubelet/pods}", "/var/lib/kubelet/pods", nil},
		{"hostPath: {path: /etc/shop}", "/data", []LocalVolume{{Name: "v", Kind: HostPath, Use: HoldsState, Path: "/data"}}},
		{"hostPath: {path: /etc/shop/data}", "/shop", []LocalVolume{{Name: "v", Kind: HostPath, Use: HoldsState, Path: "/shop"}}},
		{"hostPath: {path: /mnt/uploads}", "/var/cache/app", []LocalVolume{{Name: "v", Kind: HostPath, Use: HoldsState, Path: "/var/cache/app"}}},
		{"hostPath: {path: /mnt/uploads}", "/uploads, readOnly: true", nil},
		{"hostPath: {path: /mnt/data/nginx}", "/var/cache/nginx", nil},
		{"hostPath: {path: /etc/kubernetes, type: DirectoryOrCreate}", "/host/etc/kubernetes", nil},
		{"hostPath: {path: /var/log/mongodb}", "/logs", nil},
		{"hostPath: {path: /etc/machine-id}", "/var/lib/dbus/machine-id", nil},
		{"hostPath: {path: /var/log/journal}", "/var/log/journal", nil},
		{"hostPath: {path: /usr/share/zoneinfo}", "/usr/share/zoneinfo", nil},
	} {
		var spec corev1.PodSpec
		if err := yaml.UnmarshalStrict([]byte("{containers: [{volumeMounts: [{name: v, mountPath: "+c.mount+"}]}], volumes: [{name: v, "+c.source+"}]}"), &spec); err != nil {
			t.Fatal(err)
		}
		if got := LocalVolumes(&spec, nil); !slices.Equal(got, c.want) {
			t.Errorf("%s at %s: got %v, want %v", c.source, c.mount, got, c.want)
		}
	}
}
