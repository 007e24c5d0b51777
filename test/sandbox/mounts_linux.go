package main

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// mount is one call of mount(2). Every one is made in a private mount namespace.
type mount struct {
	source, target, kind string
	flags                uintptr
	options              string
}

func tmpfs(target string) mount { return mount{source: "tmpfs", target: target, kind: "tmpfs"} }

func bind(source, target string) mount {
	return mount{source: source, target: target, flags: unix.MS_BIND}
}

func mountAll(mounts ...mount) error {
	for _, m := range mounts {
		if err := unix.Mount(m.source, m.target, m.kind, m.flags, m.options); err != nil {
			return fmt.Errorf("mounting %s on %s: %w", m.source, m.target, err)
		}
	}
	return nil
}

// bindReadOnly shows a file or a directory at a path that does not exist yet.
func bindReadOnly(source, target string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	if info.IsDir() {
		err = os.Mkdir(target, 0o755)
	} else {
		err = os.WriteFile(target, nil, 0o644)
	}
	if err != nil {
		return err
	}
	return mountAll(bind(source, target), mount{source: source, target: target, flags: unix.MS_BIND | unix.MS_REMOUNT | unix.MS_RDONLY})
}

func unmountCgroups() error {
	if err := unix.Unmount(cgroupRoot, unix.MNT_DETACH); err != nil {
		return fmt.Errorf("unmounting %s: %w", cgroupRoot, err)
	}
	return nil
}

// mountKernel mounts /proc, /sys and the cgroups anew, so that they show only this process's namespaces.
func mountKernel() error {
	const inert = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
	err := mountAll(
		mount{source: "proc", target: "/proc", kind: "proc", flags: inert},
		mount{source: "sysfs", target: "/sys", kind: "sysfs", flags: inert},
		tmpfs(cgroupRoot),
		tmpfs("/run"))
	if err != nil {
		return err
	}
	all, err := hierarchies()
	if err != nil {
		return err
	}
	for _, h := range all {
		dir := filepath.Join(cgroupRoot, h.controllers)
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		if err := mountAll(mount{source: "cgroup", target: dir, kind: "cgroup", options: h.controllers}); err != nil {
			return err
		}
	}
	return nil
}
