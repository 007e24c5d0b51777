package conventions

import (
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

var (
	// stateWord and scratchWord match a whole word of a path, a flag or a variable.
	stateWord = regexp.MustCompile(`(?i)(^|[^a-z])(\w*data(dir|base|path|root|file)?s?|[a-z]{0,6}db(dir|path|file)?|sqlite|storage|stores?(dir)?|state|wal|raft|journal|` +
		`queues?|buffers?|spool|uploads?|backups?|archives?|checkpoints?|snapshots?|mnesia|persist\w*|sessions?|kafka-logs|log[._-]dirs)($|[^a-z])`)
	scratchWord = regexp.MustCompile(`(?i)(^|[^a-z])(te?mp(dir)?|caches?|scratch|sock(et)?s?)($|[^a-z])`)
	// diskImage marks where a virtual machine's disks are kept.
	diskImage = regexp.MustCompile(`(?i)(^|[^a-z])((ephemeral|empty|vm|guest)[._-]?disks?|qcow2|vmdk|libvirt/images)($|[^a-z])`)
	// recordWord marks the logs that an app keeps for its users, as opposed to those about itself.
	recordWord = regexp.MustCompile(`(?i)(^|[^a-z])(jobs?|builds?|tasks?|audit|history|transactions?|commit|bin)($|[^a-z])`)
	// productDir is a directory that is named for a database, and not for its data.
	productDir = regexp.MustCompile(`^(/opt/bitnami|/var/log)/[a-z]+db(/|$)`)
	// configDir and configFile match the last part of a path.
	configDir  = regexp.MustCompile(`^(conf|config([._-]\w+)?|.+\.d|tokens?)$`)
	configFile = regexp.MustCompile(`\.(conf|cfg|properties|ini|toml|ya?ml)$`)
	// suppliedDir is what one container fetches or renders for another.
	suppliedDir = regexp.MustCompile(`(^|[._-])(dashboards|datasources|notifiers|provisioning|rules|plugins|templates|configs|bin)$`)
)

// writableMount is one place where a running container may write to a volume.
type writableMount struct {
	spec      *corev1.PodSpec
	container *corev1.Container
	at        string
	// preparedBy has the images of the init containers that mount the volume, and shared says that several running containers do.
	preparedBy []string
	shared     bool
	// namedScratch says that the volume's name calls it so. That counts only where the mount says nothing else.
	namedScratch bool
}

// use goes by the conventions of Linux and of common images. Taking data for scratch is the worse mistake.
func (m writableMount) use() VolumeUse {
	if under(m.at, "/var/lib/istio", "/var/lib/csi/sockets", "/csi", "/dev/shm", "/docker-entrypoint.d", "/docker-entrypoint-initdb.d") {
		return Scratch
	}
	told := settingsSay(m.container, m.at)
	switch {
	case told == HoldsState, diskImage.MatchString(m.at), stateWord.MatchString(productDir.ReplaceAllString(m.at, "$1/")):
		return HoldsState
	case m.isSetUp(), m.ofStatelessProduct():
		return Scratch
	case scratchWord.MatchString(path.Base(m.at)), under(m.at, "/run", "/var/run", "/var/cache", "/var/lock", "/opt/ibm/wlp/output", "/opt/ol/wlp/output"):
		return told
	case under(m.at, "/var/lib"):
		return HoldsState
	case m.isOwnLog(), m.namedScratch && !m.keepsRecords() && !m.worksIn():
		return told
	}
	return UnknownUse
}

// keepsRecords includes Kafka and ZooKeeper, which call their data logs.
func (m writableMount) keepsRecords() bool {
	return recordWord.MatchString(m.at) || !under(m.at, "/opt/bitnami") && (strings.Contains(m.at, "kafka") || strings.Contains(m.at, "zookeeper"))
}

func (m writableMount) isOwnLog() bool {
	if under(m.at, "/var/log") {
		return !recordWord.MatchString(m.at)
	}
	return (path.Base(m.at) == "logs" || path.Base(m.at) == "log") && !m.keepsRecords()
}

// isSetUp reports whether the mount holds what is made afresh at each start. An init container is no proof of that
// by itself, since many only change the owner of the data. Nor is /etc or a bare /config, where many images keep their database.
func (m writableMount) isSetUp() bool {
	last, prepared := path.Base(m.at), len(m.preparedBy) > 0
	switch {
	case configFile.MatchString(last),
		configDir.MatchString(last) && (under(m.at, "/etc") || under(m.at, "/opt", "/usr") && (last == "conf" || prepared)),
		suppliedDir.MatchString(last) && (prepared || m.shared || under(m.at, "/etc")),
		under(m.at, "/usr/local/etc", "/etc/nginx", "/etc/haproxy", "/etc/envoy", "/etc/istio", "/etc/ssl/certs", "/etc/pki/ca-trust", "/etc/passwd", "/etc/group"):
		return true
	// Bitnami's images are installed here, and keep their state on the claim.
	case under(m.at, "/opt/bitnami"):
		return strings.Contains(m.at+"/", "/etc/") || len(m.claims()) > 0
	}
	return prepared && last != "config" && m.hasDataCarvedOut()
}

// hasDataCarvedOut reports whether a claim is mounted as the data directory inside one of the container's emptyDirs.
// Whoever did that has set the state apart. A claim anywhere else may be for backups, logs or media.
func (m writableMount) hasDataCarvedOut() bool {
	emptyDirs := m.mountsOf(func(v *corev1.Volume) bool { return v.EmptyDir != nil })
	return slices.ContainsFunc(m.claims(), func(claim string) bool {
		return slices.Contains([]string{"data", "pgdata", "mnesia"}, path.Base(claim)) && slices.Contains(emptyDirs, path.Dir(claim))
	})
}

func (m writableMount) claims() []string {
	return m.mountsOf(func(v *corev1.Volume) bool { return v.PersistentVolumeClaim != nil })
}

// mountsOf lists where the container may write to such volumes.
func (m writableMount) mountsOf(such func(*corev1.Volume) bool) (paths []string) {
	for i := range m.spec.Volumes {
		for _, mount := range m.container.VolumeMounts {
			if v := &m.spec.Volumes[i]; mount.Name == v.Name && !mount.ReadOnly && such(v) {
				paths = append(paths, path.Clean(mount.MountPath))
			}
		}
	}
	return paths
}

// ofStatelessProduct knows the products that keep their state elsewhere: in the API server, a backend or a claim.
func (m writableMount) ofStatelessProduct() bool {
	switch imageName(m.container.Image) {
	case "argocd":
		return true
	case "vault", "vault-enterprise":
		return m.at == "/home/vault"
	case "openbao":
		return m.at == "/home/openbao"
	case "kafka":
		return m.at == "/shared" && len(m.preparedBy) > 0
	}
	return slices.Contains(m.preparedBy, "argocd")
}
