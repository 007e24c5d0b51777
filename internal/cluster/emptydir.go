package cluster

import (
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// trimEmptyDirs keeps the names of the disk-backed emptyDirs. Only one that is plainly scratch keeps its source, which marks it so.
// Those that a sidecar's injector adds and fills afresh are left out.
func trimEmptyDirs(spec *corev1.PodSpec, podLabels map[string]string) (kept []corev1.Volume) {
	for i := range spec.Volumes {
		v := &spec.Volumes[i]
		if v.EmptyDir == nil || v.EmptyDir.Medium != corev1.StorageMediumDefault {
			continue
		}
		switch use := useOf(spec, v.Name); {
		case use != holdsState && injected(v.Name):
		case use == scratch, use == unknownUse && v.Name == "scratch-data" && podLabels["cnpg.io/cluster"] != "":
			kept = append(kept, corev1.Volume{Name: v.Name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
		default:
			kept = append(kept, corev1.Volume{Name: v.Name})
		}
	}
	return kept
}

// volumeUse is what the mounts of an emptyDir say about its content. Of several mounts, the greatest counts.
type volumeUse int

const (
	scratch volumeUse = iota
	unknownUse
	holdsState
)

// useOf judges an emptyDir by where it is mounted and by whom, and never by its name. Taking data for scratch is the worse mistake.
func useOf(spec *corev1.PodSpec, volume string) volumeUse {
	mounts := func(c *corev1.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume })
	}
	var running []*corev1.Container
	var prepared, preparedByArgoCD bool
	for i := range spec.InitContainers {
		switch c := &spec.InitContainers[i]; {
		case !mounts(c):
		case c.RestartPolicy != nil:
			running = append(running, c)
		default:
			prepared, preparedByArgoCD = true, preparedByArgoCD || imageName(c.Image) == "argocd"
		}
	}
	for i := range spec.Containers {
		if c := &spec.Containers[i]; mounts(c) {
			running = append(running, c)
		}
	}
	if len(running) == 0 && !prepared {
		return unknownUse
	}
	// What only init containers write, they write again in the next pod.
	use := scratch
	for _, c := range running {
		// A container that has a claim keeps its state there, and what was prepared for it beside that is its set-up.
		claimed := mountsClaim(spec, c)
		for _, m := range c.VolumeMounts {
			if m.Name != volume || m.ReadOnly {
				continue
			}
			at := path.Clean(m.MountPath)
			here := useAt(c, at)
			if here == unknownUse && (preparedByArgoCD || claimed && (prepared || under(at, "/opt/bitnami")) || productScratch(imageName(c.Image), at)) {
				here = scratch
			}
			use = max(use, here)
		}
	}
	return use
}

var (
	// stateWord and scratchWord match a whole word of a path, a flag or a variable.
	stateWord = regexp.MustCompile(`(?i)(^|[^a-z])(\w*data(dir|base)?s?|[a-z]{0,6}db|storage|stores?|state|wal|journal|queues?|buffers?|spool|uploads?|backups?|` +
		`checkpoints?|snapshots?|mnesia|persist\w*|sessions?|kafka-logs)($|[^a-z])`)
	scratchWord = regexp.MustCompile(`(?i)(^|[^a-z])(te?mp(dir)?|caches?|scratch|sock(et)?s?)($|[^a-z])`)
)

// useAt judges one writable mount by the conventions of Linux and of common images.
func useAt(c *corev1.Container, at string) volumeUse {
	switch {
	case under(at, "/var/lib/istio", "/var/lib/csi/sockets"):
		return scratch
	case stateWord.MatchString(at), keepsStateUnder(c, at):
		return holdsState
	case scratchWord.MatchString(path.Base(at)), under(at, "/run", "/var/run", "/var/cache", "/var/lock", "/var/log", "/dev/shm", "/opt/ibm/wlp/output", "/opt/ol/wlp/output"), at == "/csi":
		return scratch
	case under(at, "/var/lib"):
		return holdsState
	// Configuration is made from a ConfigMap or an image at each start. A bare /config is where many images keep their database.
	case strings.Contains(at+"/", "/etc/"), path.Base(at) == "conf" && under(at, "/opt", "/usr"), strings.HasSuffix(at, ".properties"), strings.HasSuffix(at, ".conf"):
		return scratch
	}
	return unknownUse
}

// keepsStateUnder looks for a flag or a variable, such as --data-dir or PGDATA, that points into the mount.
func keepsStateUnder(c *corev1.Container, at string) bool {
	points := func(name, value string) bool {
		value = strings.TrimLeft(value[strings.LastIndexByte(value, ':')+1:], "/")
		return value != "" && under("/"+value, at) && !scratchWord.MatchString(name) && (stateWord.MatchString(name) || stateWord.MatchString(value))
	}
	if slices.ContainsFunc(c.Env, func(v corev1.EnvVar) bool { return points(v.Name, v.Value) }) {
		return true
	}
	var previous string
	for _, arg := range slices.Concat(c.Command, c.Args) {
		for word := range strings.FieldsSeq(arg) {
			if name, value, joined := strings.Cut(word, "="); joined && points(name, value) || points(previous, word) {
				return true
			}
			previous = word
		}
	}
	return false
}

// productScratch knows the products that keep all their state elsewhere, in the API server or in a backend.
func productScratch(image, at string) bool {
	return image == "argocd" || (image == "vault" || image == "vault-enterprise") && at == "/home/vault" || image == "openbao" && at == "/home/openbao"
}

func mountsClaim(spec *corev1.PodSpec, c *corev1.Container) bool {
	return slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim != nil && slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == v.Name && !m.ReadOnly })
	})
}

// injected reports whether a service mesh, a secrets agent or a tracer adds an emptyDir of that name.
func injected(name string) bool {
	return strings.HasPrefix(name, "opentelemetry-auto-instrumentation") || strings.HasPrefix(name, "datadog-auto-instrumentation") || slices.Contains([]string{
		"istio-data", "istio-envoy", "workload-socket", "credential-socket", "workload-certs", "gke-workload-certificate",
		"linkerd-proxy-init-xtables-lock", "linkerd-identity-end-entity", "consul-connect-inject-data", "kuma-sidecar-tmp", "kuma-init-tmp",
		"vault-secrets", "home-init", "home-sidecar", "dapr-unix-domain-socket", "dapr-components-unix-domain-socket", "gke-gcsfuse-tmp", "gke-gcsfuse-cache",
	}, name)
}

func under(at string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(at+"/", dir+"/") })
}

// imageName is "argocd" for quay.io/argoproj/argocd:v3.
func imageName(image string) string {
	image, _, _ = strings.Cut(image, "@")
	name, _, _ := strings.Cut(path.Base(image), ":")
	return name
}
