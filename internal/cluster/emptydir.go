package cluster

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// LocalKind is a kind of volume whose content does not follow the pod to another node.
type LocalKind string

// The kinds, as a message names them.
const (
	DiskEmptyDir    LocalKind = "emptyDir"
	MemoryEmptyDir  LocalKind = "memory emptyDir"
	EphemeralVolume LocalKind = "ephemeral volume"
	HostPath        LocalKind = "hostPath"
)

// LocalVolume is such a volume that may hold the pod's state.
type LocalVolume struct {
	Name string
	Kind LocalKind
	// Path is the mount that most suggests state. It is empty if no running container mounts the volume.
	Path string
	// Evident says that something shows it to hold state. Otherwise it is only not known to be scratch.
	Evident bool
}

// encoded packs it into the fields of a volume, since a trimmed PodSpec is what is stored and compared.
func (v LocalVolume) encoded() corev1.Volume {
	return corev1.Volume{Name: v.Name, VolumeSource: corev1.VolumeSource{NFS: &corev1.NFSVolumeSource{Server: string(v.Kind), Path: v.Path, ReadOnly: v.Evident}}}
}

func decodeLocalVolume(v *corev1.Volume) LocalVolume {
	return LocalVolume{Name: v.Name, Kind: LocalKind(v.NFS.Server), Path: v.NFS.Path, Evident: v.NFS.ReadOnly}
}

func localKind(v *corev1.Volume) LocalKind {
	switch {
	case v.EmptyDir != nil && v.EmptyDir.Medium == corev1.StorageMediumDefault:
		return DiskEmptyDir
	case v.EmptyDir != nil && v.EmptyDir.Medium == corev1.StorageMediumMemory:
		return MemoryEmptyDir
	case v.Ephemeral != nil:
		return EphemeralVolume
	case v.HostPath != nil && !ofTheNode(v.HostPath):
		return HostPath
	}
	return ""
}

// ofTheNode reports whether a hostPath is the node's own files, which a pod is meant to find afresh on each node.
func ofTheNode(source *corev1.HostPathVolumeSource) bool {
	if t := source.Type; t != nil && slices.Contains([]corev1.HostPathType{corev1.HostPathSocket, corev1.HostPathCharDev, corev1.HostPathBlockDev}, *t) {
		return true
	}
	at := path.Clean(source.Path)
	return at == "/" || at == "/var" || at == "/var/lib" ||
		under(at, "/dev", "/proc", "/sys", "/run", "/var/run", "/var/log", "/etc", "/lib", "/var/lib/kubelet", "/var/lib/docker", "/var/lib/containerd", "/var/lib/containers", "/var/lib/cni")
}

// trimLocalVolumes keeps the volumes that may hold state, encoded, and the disk-backed emptyDirs that are plainly scratch.
// Those that a sidecar's injector adds and fills afresh are left out.
func trimLocalVolumes(spec *corev1.PodSpec, podLabels map[string]string) (kept []corev1.Volume) {
	for i := range spec.Volumes {
		name, kind := spec.Volumes[i].Name, localKind(&spec.Volumes[i])
		if kind == "" {
			continue
		}
		use, at := useOf(spec, name)
		if use == unknownUse && name == "scratch-data" && podLabels["cnpg.io/cluster"] != "" {
			use = scratch
		}
		switch {
		case use != holdsState && (injected(name) || kind == HostPath):
		case kind != DiskEmptyDir && (use == scratch || at == ""):
		case use == scratch:
			kept = append(kept, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
		default:
			kept = append(kept, LocalVolume{Name: name, Kind: kind, Path: at, Evident: use == holdsState}.encoded())
		}
	}
	return kept
}

// useOf judges a volume by where it is mounted and by whom, and never by its name. It also returns the mount that decided.
func useOf(spec *corev1.PodSpec, volume string) (use volumeUse, at string) {
	mounts := func(c *corev1.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume })
	}
	var running []*corev1.Container
	var preparedBy []string
	for i := range spec.InitContainers {
		switch c := &spec.InitContainers[i]; {
		case !mounts(c):
		case c.RestartPolicy != nil:
			running = append(running, c)
		default:
			preparedBy = append(preparedBy, imageName(c.Image))
		}
	}
	for i := range spec.Containers {
		if c := &spec.Containers[i]; mounts(c) {
			running = append(running, c)
		}
	}
	if len(running)+len(preparedBy) == 0 {
		return unknownUse, ""
	}
	// What only init containers write, they write again in the next pod.
	for _, c := range running {
		for _, m := range c.VolumeMounts {
			if m.Name != volume || m.ReadOnly {
				continue
			}
			here := writableMount{spec: spec, container: c, at: path.Clean(m.MountPath), preparedBy: preparedBy, shared: len(running) > 1}
			if found := here.use(); found > use {
				use, at = found, here.at
			}
		}
	}
	return use, at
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
