package conventions

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// LocalKind is a kind of volume whose content does not follow the pod to another node.
type LocalKind string

// The kinds, as a message names them.
const (
	DiskEmptyDir    LocalKind = "emptyDir"
	MemoryEmptyDir  LocalKind = "memory emptyDir"
	EphemeralVolume LocalKind = "ephemeral volume"
	HostPath        LocalKind = "hostPath"
	// DeletedClaim is a claim that has been deleted, and goes once no pod uses it.
	DeletedClaim LocalKind = "deleted claim"
)

// EndsWithPod reports whether such a volume is made for each pod, and deleted with it.
func (k LocalKind) EndsWithPod() bool {
	return k == DiskEmptyDir || k == MemoryEmptyDir || k == EphemeralVolume
}

// VolumeUse is what the mounts of a volume say about its content. Of several mounts, the greatest counts.
type VolumeUse int

const (
	// Scratch is made afresh by each pod.
	Scratch VolumeUse = iota
	// UnknownUse is only not known to be scratch.
	UnknownUse
	// HoldsState is for a volume that something shows to hold state.
	HoldsState
)

// LocalVolume is a volume of such a kind, and what it is used for.
type LocalVolume struct {
	Name string
	Kind LocalKind
	Use  VolumeUse
	// Path is the mount that most suggests state. It is empty for scratch, and if no running container mounts the volume.
	Path string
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
		under(at, "/dev", "/proc", "/sys", "/run", "/var/run", "/var/log/journal", "/etc/machine-id", "/etc/pki", "/lib", "/var/lib/kubelet", "/var/lib/docker", "/var/lib/containerd", "/var/lib/containers", "/var/lib/cni")
}

// mostlyOfTheNode reports whether a hostPath is among the node's own files, where an app may yet keep its state.
func mostlyOfTheNode(source *corev1.HostPathVolumeSource) bool {
	return under(path.Clean(source.Path), "/etc", "/var/log", "/usr/share/zoneinfo", "/usr/share/ca-certificates")
}

// useOfHostPath weighs the path on the node against what the pod's writable mounts say.
func useOfHostPath(source *corev1.HostPathVolumeSource, byMounts VolumeUse) VolumeUse {
	last := path.Base(source.Path)
	switch {
	case byMounts == HoldsState, stateWord.MatchString(last) && !scratchWord.MatchString(last) && !productDir.MatchString(source.Path):
		return HoldsState
	case mostlyOfTheNode(source):
		return Scratch
	case byMounts == UnknownUse && ofThePod(source):
		return HoldsState
	}
	return byMounts
}

// ofThePod reports whether a hostPath shows by itself that it holds what the pod has written: it is made for the pod, or is named like state.
func ofThePod(source *corev1.HostPathVolumeSource) bool {
	created := slices.Contains([]corev1.HostPathType{corev1.HostPathDirectoryOrCreate, corev1.HostPathFileOrCreate}, ptr.Deref(source.Type, ""))
	return created || stateWord.MatchString(source.Path)
}

// LocalVolumes lists a pod's volumes that may hold state, and its disk-backed emptyDirs that are plainly scratch.
// Those that a sidecar's injector adds and fills afresh are left out.
func LocalVolumes(spec *corev1.PodSpec, podLabels map[string]string) (kept []LocalVolume) {
	for i := range spec.Volumes {
		name, kind := spec.Volumes[i].Name, localKind(&spec.Volumes[i])
		if kind == "" {
			continue
		}
		use, at := useOf(spec, name, kind == DiskEmptyDir && namedAsScratch(name))
		if use == UnknownUse && operatorsScratch(name, podLabels) {
			use = Scratch
		}
		if kind == HostPath {
			use = useOfHostPath(spec.Volumes[i].HostPath, use)
		}
		switch {
		case use != HoldsState && injected(name):
		case kind != DiskEmptyDir && (use == Scratch || at == ""):
		case use == Scratch:
			kept = append(kept, LocalVolume{Name: name, Kind: kind, Use: Scratch})
		default:
			kept = append(kept, LocalVolume{Name: name, Kind: kind, Use: use, Path: at})
		}
	}
	return kept
}

// namedAsScratch takes the word of whoever named the volume. One that begins like a socket is more often a product.
func namedAsScratch(name string) bool {
	return scratchWord.MatchString(strings.TrimPrefix(name, "sock-")) && !stateWord.MatchString(name)
}

// operatorsScratch reports whether the pod's operator gives that name to a volume which it fills afresh, as CloudNativePG does.
func operatorsScratch(name string, podLabels map[string]string) bool {
	return name == "scratch-data" && podLabels["cnpg.io/cluster"] != ""
}

// useOf judges a volume by where it is mounted and by whom. It also returns the writable mount that decided, if there is one.
func useOf(spec *corev1.PodSpec, volume string, namedScratch bool) (use VolumeUse, at string) {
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
		return UnknownUse, ""
	}
	// What only init containers write, they write again in the next pod.
	for _, c := range running {
		for _, m := range c.VolumeMounts {
			if m.Name != volume || m.ReadOnly {
				continue
			}
			here := writableMount{spec: spec, container: c, at: path.Clean(m.MountPath), preparedBy: preparedBy, shared: len(running) > 1, namedScratch: namedScratch}
			if found := here.use(); found > use || at == "" {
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
