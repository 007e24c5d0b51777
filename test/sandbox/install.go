package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"
)

// condaVersion is the Kubernetes release taken from conda-forge. go.mod has
// the one that is built from source, and the versions of etcd and kwok.
const condaVersion = "1.34.3"

// The module's own files are built in, so the program works from any directory.
var (
	//go:embed go.mod
	goMod string
	//go:embed go.sum
	goSum string
)

// binaries are the paths of the installed programs.
type binaries struct {
	version                                 string
	etcd, kwok, kubectl                     string
	apiServer, controllerManager, scheduler string
}

type installer struct {
	cache    string
	children *family
}

func newInstaller(children *family) (installer, error) {
	in := installer{cache: os.Getenv("TAINTCTL_SANDBOX_CACHE"), children: children}
	if in.cache == "" {
		userCache, err := os.UserCacheDir()
		if err != nil {
			return installer{}, fmt.Errorf("finding a place for the servers (set TAINTCTL_SANDBOX_CACHE): %w", err)
		}
		in.cache = filepath.Join(userCache, "taintctl", "sandbox")
	}
	var err error
	in.cache, err = filepath.Abs(in.cache)
	return in, err
}

func (in installer) install(ctx context.Context) (binaries, error) {
	kubernetes, version, err := in.kubernetes(ctx)
	if err != nil {
		return binaries{}, err
	}
	etcd, err := in.etcd(ctx)
	if err != nil {
		return binaries{}, err
	}
	kwok, err := in.tool(ctx, "kwok", "sigs.k8s.io/kwok", "/cmd/kwok")
	if err != nil {
		return binaries{}, err
	}
	return binaries{
		version:           version,
		etcd:              etcd,
		kwok:              kwok,
		kubectl:           filepath.Join(kubernetes, "kubectl"),
		apiServer:         filepath.Join(kubernetes, "kube-apiserver"),
		controllerManager: filepath.Join(kubernetes, "kube-controller-manager"),
		scheduler:         filepath.Join(kubernetes, "kube-scheduler"),
	}, nil
}

// kubernetes returns the directory that holds the servers and kubectl.
func (in installer) kubernetes(ctx context.Context) (dir, version string, err error) {
	switch choice := os.Getenv("TAINTCTL_SANDBOX_SERVERS"); choice {
	case "conda":
		return in.fromConda(ctx)
	case "source":
		return in.fromSource(ctx)
	case "":
		if _, err := findConda(); err != nil {
			return in.fromSource(ctx)
		}
		dir, version, err = in.fromConda(ctx)
		if err == nil || ctx.Err() != nil {
			return dir, version, err
		}
		log.Printf("%v\nTAINTCTL_SANDBOX_SERVERS=source skips this attempt.", err)
		return in.fromSource(ctx)
	default:
		return "", "", fmt.Errorf("TAINTCTL_SANDBOX_SERVERS is %q: use conda or source, or leave it unset", choice)
	}
}

func findConda() (string, error) {
	for _, name := range []string{"micromamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("neither micromamba nor conda is on PATH: install one, or set TAINTCTL_SANDBOX_SERVERS=source")
}

func (in installer) fromConda(ctx context.Context) (dir, version string, err error) {
	dir, err = in.once(ctx, "kubernetes-conda-v"+condaVersion, func(dir string) error {
		conda, err := findConda()
		if err != nil {
			return err
		}
		log.Printf("installing Kubernetes %s from conda-forge, once", condaVersion)
		return in.run(exec.CommandContext(ctx, conda, "create", "--yes", "--quiet", "--prefix", dir,
			"--override-channels", "--channel", "conda-forge",
			"kubernetes-server="+condaVersion, "kubernetes-client="+condaVersion))
	})
	return filepath.Join(dir, "bin"), "v" + condaVersion, err
}

func (in installer) fromSource(ctx context.Context) (dir, version string, err error) {
	version = required("k8s.io/kubernetes")
	dir, err = in.once(ctx, "kubernetes-"+version, func(dir string) error {
		log.Printf("building Kubernetes %s from source, once; on 2 cores this takes about 10 minutes", version)
		// Unstamped servers report v0.0.0, which they and their clients reject.
		stamp := "-X k8s.io/component-base/version.gitVersion=" + version
		for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"} {
			if err := in.build(ctx, filepath.Join(dir, name), "k8s.io/kubernetes/cmd/"+name, stamp); err != nil {
				return err
			}
		}
		return nil
	})
	return dir, version, err
}

func (in installer) etcd(ctx context.Context) (string, error) {
	return in.tool(ctx, "etcd", "go.etcd.io/etcd/server/v3", "")
}

// tool builds the one program that a module is required for.
func (in installer) tool(ctx context.Context, name, module, subpackage string) (string, error) {
	version := required(module)
	dir, err := in.once(ctx, name+"-"+version, func(dir string) error {
		log.Printf("building %s %s from source, once; this takes a minute or two", name, version)
		return in.build(ctx, filepath.Join(dir, name), module+subpackage, "")
	})
	return filepath.Join(dir, name), err
}

// required returns the version of a module that go.mod asks for.
func required(module string) string {
	return regexp.MustCompile(`(?m)^\t` + regexp.QuoteMeta(module) + ` (v\S+)`).FindStringSubmatch(goMod)[1]
}

func (in installer) build(ctx context.Context, output, pkg, ldflags string) error {
	module := filepath.Join(filepath.Dir(output), "module")
	if err := writeFiles(module, map[string]string{"go.mod": goMod, "go.sum": goSum}); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s -w "+ldflags, "-o", output, pkg)
	cmd.Dir = module
	cmd.Env = append(os.Environ(), "GOWORK=off")
	return in.run(cmd)
}

func (in installer) run(cmd *exec.Cmd) error {
	cmd.WaitDelay = time.Second
	if output, err := in.children.adopt(cmd).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, strings.TrimSpace(string(output)))
	}
	return nil
}

// once returns a directory of the cache, and has fill create it unless an
// earlier call did so to the end. Concurrent sandboxes take turns.
func (in installer) once(ctx context.Context, name string, fill func(dir string) error) (string, error) {
	dir := filepath.Join(in.cache, name)
	if err := os.MkdirAll(in.cache, 0o750); err != nil {
		return "", err
	}
	lock, err := os.OpenFile(dir+".lock", os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return "", err
	}
	defer lock.Close()

	complete := filepath.Join(dir, ".complete")
	for locked := false; ; {
		if _, err := os.Stat(complete); err == nil {
			return dir, nil
		}
		if locked {
			break
		}
		locked, err = tryLock(ctx, lock)
		if err != nil {
			return "", fmt.Errorf("waiting for another sandbox to install %s: %w", name, err)
		}
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", fmt.Errorf("installing %s: %w", name, err)
	}
	return dir, os.WriteFile(complete, nil, 0o600)
}

// tryLock takes the lock, or waits a moment and reports that it is held.
func tryLock(ctx context.Context, lock *os.File) (bool, error) {
	err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if !errors.Is(err, syscall.EWOULDBLOCK) {
		return err == nil, err
	}
	select {
	case <-ctx.Done():
		return false, context.Cause(ctx)
	case <-time.After(200 * time.Millisecond):
		return false, nil
	}
}

func writeFiles(dir string, files map[string]string) error {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}
