package conventions

import (
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

var (
	// pathIn finds the absolute paths in a value, which may be a list or a URL.
	pathIn = regexp.MustCompile(`(?:^|[^\w./-])(/[^,:;?]*)`)
	// relativeValue matches what could be a relative path, and has it in its group. sqlite:///a.db is one too.
	relativeValue = regexp.MustCompile(`^(?:file:|sqlite3?:///)?([\w.][\w./-]*)(?:\?.*)?$`)
	// pathSetting matches the name of a flag or variable that takes a path, and databaseFile a path that speaks for itself.
	pathSetting  = regexp.MustCompile(`(?i)(dir(ectory)?|(db|data|[._-])(path|file))$`)
	databaseFile = regexp.MustCompile(`\.(db|sqlite3?)$`)
	// variable matches $(NAME), which the kubelet expands, and a shell's ${NAME} and $NAME.
	variable = regexp.MustCompile(`\$(\(\w+\)|\{\w+\}|\w+)`)
	// harmlessWord is for what a program makes again by itself.
	harmlessWord = regexp.MustCompile(`(?i)(^|[^a-z])(te?mp\w*|\w*caches?|scratch|sock(et)?s?|unix|pid\w*|locks?|certs?|tls|ssl|keys?|tokens?|secrets?|\w*conf(ig)?\w*|logs?|log(dir|file)|` +
		`home|xdg|path|health\w*|ready|readiness|live(ness)?|plugins?|metrics|multiproc|heapdump\w*|errorfile|ya?ml)($|[^a-z])`)
	temporaryRoot = regexp.MustCompile(`^(/var)?/(tmp|run)(/|$)`)
)

// settingsSay judges a mount by the flags and variables that point into it. One that names state, as --data-dir
// and PGDATA do, settles it. Any other that is not known to be harmless, such as --dir, means that it may be more than scratch.
func settingsSay(c *corev1.Container, at string) (use VolumeUse) {
	startsHere := mountOf(c, path.Clean(c.WorkingDir)) == at
	judge := func(name, value string) {
		if startsHere {
			value = resolved(c.WorkingDir, name, value)
		}
		if strings.Contains(value, at) {
			use = max(use, settingSays(c, at, name, value))
		}
	}
	mayPointHere := func(text string) bool { return startsHere || strings.Contains(text, at) }
	env := map[string]string{}
	for _, v := range c.Env {
		env[v.Name] = expanded(v.Value, env)
		if mayPointHere(env[v.Name]) {
			eachSetting([]string{v.Name + "=" + env[v.Name]}, judge)
		}
	}
	args := slices.Concat(c.Command, c.Args)
	for i := range args {
		args[i] = expanded(args[i], env)
	}
	if slices.ContainsFunc(args, mayPointHere) {
		eachSetting(args, judge)
	}
	return use
}

// resolved makes a setting's value absolute, if it is known to be a path and no host or other name.
func resolved(workingDir, name, value string) string {
	found := relativeValue.FindStringSubmatch(value)
	if found == nil {
		return value
	}
	relative := found[1]
	if pathSetting.MatchString(name) || databaseFile.MatchString(relative) || stateWord.MatchString(name+" "+relative) && strings.HasPrefix(relative, ".") {
		return path.Join(workingDir, relative)
	}
	return value
}

// expanded puts the values of the variables in their place. It leaves out those too long to be a path, since each may repeat the one before.
func expanded(text string, env map[string]string) string {
	const longestPath = 4096
	if !strings.Contains(text, "$") {
		return text
	}
	return variable.ReplaceAllStringFunc(text, func(reference string) string {
		if value := env[strings.Trim(reference, "$(){}")]; value != "" && len(value) <= longestPath {
			return value
		}
		return reference
	})
}

// worksIn reports whether the container starts in the mount, or is given a path in it that may be for lasting files.
func (m writableMount) worksIn() bool {
	within := func(target string) bool { return mountOf(m.container, target) == m.at || m.hasSettingsAt(target) }
	works := within(path.Clean(m.container.WorkingDir))
	eachSetting(slices.Concat(m.container.Command, m.container.Args), func(name, value string) {
		target := path.Clean(value)
		works = works || within(target) && mayKeepFiles(name, target)
	})
	return works || slices.ContainsFunc(m.container.Env, func(v corev1.EnvVar) bool {
		target := path.Clean(v.Value)
		return m.hasSettingsAt(target) && mayKeepFiles(v.Name, target)
	})
}

// hasSettingsAt reports whether the path is in another mount inside this one, and may be for settings.
// Those may well name this mount as the place for data. A certificate cannot, and a claim is for data itself.
func (m writableMount) hasSettingsAt(target string) bool {
	inner := mountOf(m.container, target)
	if inner == m.at || !under(inner, m.at) || slices.Contains([]string{".crt", ".key", ".pem"}, path.Ext(target)) {
		return false
	}
	return configFile.MatchString(target) || !slices.ContainsFunc(m.container.VolumeMounts, func(mount corev1.VolumeMount) bool {
		isClaim := func(v corev1.Volume) bool { return v.Name == mount.Name && v.PersistentVolumeClaim != nil }
		return path.Clean(mount.MountPath) == inner && slices.ContainsFunc(m.spec.Volumes, isClaim)
	})
}

// mayKeepFiles reports whether the path that a setting gives is for no cache, socket or the like.
func mayKeepFiles(name, target string) bool {
	return !scratchWord.MatchString(name) && !slices.Contains([]string{".sock", ".pid"}, path.Ext(target))
}

// eachSetting gives each word of a command line, or of a script in it, with the flag or variable that it is the value of.
// The name is empty for a word that follows no flag, and for the arguments of the shell's file utilities.
func eachSetting(args []string, visit func(name, value string)) {
	const separators = "\n;&|"
	var flag string
	for _, arg := range args {
		for command := range strings.FieldsFuncSeq(arg, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
			var utility bool
			for word := range strings.FieldsSeq(strings.NewReplacer(`"`, "", "'", "", `\`, "").Replace(command)) {
				utility = utility || slices.Contains([]string{"[", "[[", "test", "rm", "mkdir", "cp", "mv", "ln", "ls", "touch", "cat", "chmod", "chown", "sed", "grep", "tail", "tar", "curl", "wget"}, word)
				if name, value, joined := strings.Cut(word, "="); joined && !strings.Contains(name, "/") {
					visit(name, value)
					word = value // A variable may hold flags.
				} else {
					visit(flag, word)
				}
				flag = ""
				if strings.HasPrefix(word, "-") && !strings.Contains(word, "=") && !utility {
					flag = word
				}
			}
		}
	}
}

func settingSays(c *corev1.Container, at, name, value string) (use VolumeUse) {
	for _, found := range pathIn.FindAllStringSubmatchIndex(value, -1) {
		scheme, target := value[:found[2]], value[found[2]:found[3]]
		isHost := strings.HasSuffix(scheme, ":") && strings.HasPrefix(target, "//") && !strings.HasPrefix(target, "///")
		target = path.Clean(target)
		if isHost || mountOf(c, target) != at || !mayKeepFiles(name, target) {
			continue
		}
		// A name that ends in _PATH says no more than one that ends in _DIR. PATH itself is harmless.
		named, inside := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(name), "_path"), "-path"), temporaryRoot.ReplaceAllString(target, "/")
		switch all := strings.TrimSuffix(named, ".path") + " " + scheme + " " + productDir.ReplaceAllString(inside, "$1/"); {
		case stateWord.MatchString(all):
			return HoldsState
		case name != "" && !harmlessWord.MatchString(all):
			use = UnknownUse
		}
	}
	return use
}

// mountOf returns the innermost of the container's mounts that has the path in it, or nothing.
func mountOf(c *corev1.Container, target string) (innermost string) {
	for _, m := range c.VolumeMounts {
		if at := path.Clean(m.MountPath); under(target, at) && len(at) > len(innermost) {
			innermost = at
		}
	}
	return innermost
}
