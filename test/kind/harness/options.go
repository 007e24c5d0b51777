package harness

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Option shapes a workload or a bare pod.
type Option func(*workload)

type workload struct {
	meta      metav1.ObjectMeta
	template  corev1.PodTemplateSpec
	edits     []func(runtime.Object)
	on        []string
	noWait    bool
	volumes   bool
	simulated bool
}

// On starts the pods on these nodes, one each and then round again. Nothing in
// their spec keeps them there, so a replacement goes wherever the scheduler likes.
func On(nodes ...string) Option { return func(w *workload) { w.on = nodes } }

// NoWait returns without waiting for the pods: for those that are meant to stay Pending.
func NoWait() Option { return func(w *workload) { w.noWait = true } }

// Spec edits the pod spec.
func Spec(edit func(*corev1.PodSpec)) Option { return func(w *workload) { edit(&w.template.Spec) } }

// Edit edits the finished object, whose type it must name:
// Edit(func(d *appsv1.Deployment) { d.Spec.Paused = true }).
func Edit[T runtime.Object](edit func(T)) Option {
	return func(w *workload) {
		w.edits = append(w.edits, func(object runtime.Object) {
			typed, ok := object.(T)
			if !ok {
				panic(fmt.Sprintf("harness.Edit of a %T was given to the builder of a %T", typed, object))
			}
			edit(typed)
		})
	}
}

// RunsOnce gives the pods restartPolicy Never.
func RunsOnce() Option {
	return Spec(func(s *corev1.PodSpec) { s.RestartPolicy = corev1.RestartPolicyNever })
}

// PodLabels adds labels, each given as "key=value", to the pods.
func PodLabels(labels ...string) Option {
	return func(w *workload) { w.template.Labels = withPairs(w.template.Labels, labels) }
}

// PodAnnotations adds annotations, each given as "key=value", to the pods.
func PodAnnotations(annotations ...string) Option {
	return func(w *workload) { w.template.Annotations = withPairs(w.template.Annotations, annotations) }
}

// NodeSelector pins the pods to nodes with these labels, each given as "key=value".
func NodeSelector(labels ...string) Option {
	return Spec(func(s *corev1.PodSpec) { s.NodeSelector = withPairs(s.NodeSelector, labels) })
}

// Requests sets the container's requests and limits, each given as "cpu=500m".
func Requests(resources ...string) Option {
	return Spec(func(s *corev1.PodSpec) {
		s.Containers[0].Resources = corev1.ResourceRequirements{Requests: quantities(resources), Limits: quantities(resources)}
	})
}

// Tolerates adds tolerations, each given as "key=value:Effect". Without "=value"
// the operator is Exists, without ":Effect" any effect matches, and "" tolerates everything.
func Tolerates(tolerations ...string) Option {
	return Spec(func(s *corev1.PodSpec) {
		for _, text := range tolerations {
			s.Tolerations = append(s.Tolerations, parseToleration(text))
		}
	})
}

// ToleratesFor adds a toleration, which must be for NoExecute, with tolerationSeconds.
func ToleratesFor(toleration string, limit time.Duration) Option {
	timed := parseToleration(toleration)
	timed.TolerationSeconds = new(int64(limit.Seconds()))
	return Spec(func(s *corev1.PodSpec) { s.Tolerations = append(s.Tolerations, timed) })
}

func parseToleration(text string) corev1.Toleration {
	taint := parseTaint(text)
	toleration := corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpExists, Value: taint.Value, Effect: taint.Effect}
	if strings.Contains(text, "=") {
		toleration.Operator = corev1.TolerationOpEqual
	}
	return toleration
}

// AntiAffinity forbids two of the workload's pods to share a value of this node label.
func AntiAffinity(topologyKey string) Option {
	return func(w *workload) {
		if w.template.Spec.Affinity == nil {
			w.template.Spec.Affinity = &corev1.Affinity{}
		}
		w.template.Spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{LabelSelector: selectorFor(w.meta.Name), TopologyKey: topologyKey}},
		}
	}
}

// HostPort has the pods take a port of their node.
func HostPort(port int32) Option {
	return Spec(func(s *corev1.PodSpec) {
		s.Containers[0].Ports = append(s.Containers[0].Ports, corev1.ContainerPort{ContainerPort: port, HostPort: port})
	})
}

// EmptyDir gives the pods a disk-backed emptyDir volume.
func EmptyDir(name string) Option {
	return mount(name, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
}

// Claim mounts a claim of the same namespace, such as one from [Cluster.NetworkVolume].
func Claim(name string) Option {
	return mount(name, corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}})
}

func mount(name string, source corev1.VolumeSource) Option {
	return Spec(func(s *corev1.PodSpec) {
		s.Volumes = append(s.Volumes, corev1.Volume{Name: name, VolumeSource: source})
		s.Containers[0].VolumeMounts = append(s.Containers[0].VolumeMounts, corev1.VolumeMount{Name: name, MountPath: "/mnt/" + name})
	})
}

// LocalVolumes gives each replica of a StatefulSet a claim, data-<name>-<ordinal>,
// whose volume is pinned to the node that [On] gives that replica.
func LocalVolumes() Option { return func(w *workload) { w.volumes = true } }

// StartsIn has each pod take this long to become Ready. On kind it takes as long as it takes.
func StartsIn(d time.Duration) Option { return PodAnnotations(startAnnotation + "=" + seconds(d)) }

// RestartsIn has each pod take this long to be Ready again after its node's reboot.
func RestartsIn(d time.Duration) Option {
	return PodAnnotations(restartAnnotation + "=" + seconds(d))
}

// PreStop has each pod go on serving for this long after it is told to stop, where kubelets are real.
func PreStop(d time.Duration) Option {
	return Spec(func(s *corev1.PodSpec) {
		s.Containers[0].Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: int64(d.Seconds())}}}
	})
}

// StopsIn has each pod take this long to terminate, up to its grace period (30 s unless set).
func StopsIn(d time.Duration) Option { return PodAnnotations("sandbox/stop-seconds=" + seconds(d)) }

// ReadyOnlyOn has pods on any other node stay Pending, though scheduled. With
// [On] of the same nodes, the first pods run and their replacements never do.
// With no nodes it needs [NoWait].
func ReadyOnlyOn(nodes ...string) Option {
	return func(w *workload) {
		w.simulated = true
		w.template.Annotations["sandbox/ready-on"] = strings.Join(nodes, ",")
	}
}
