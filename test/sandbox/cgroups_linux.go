package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const cgroupRoot = "/sys/fs/cgroup"

// hierarchy is one of cgroup v1, and this process's place in it.
type hierarchy struct {
	// controllers are separated by commas, as in the name of the mount point and in its options.
	controllers string
	path        string
}

// hierarchies returns those with the controllers that a kubelet and runc need.
func hierarchies() ([]hierarchy, error) {
	table, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	return parseHierarchies(string(table))
}

func parseHierarchies(table string) ([]hierarchy, error) {
	missing := []string{"cpu", "cpuacct", "cpuset", "memory", "devices", "freezer", "blkio", "pids"}
	var found []hierarchy
	for line := range strings.Lines(table) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 {
			continue
		}
		before, controllers := len(missing), strings.Split(fields[1], ",")
		missing = slices.DeleteFunc(missing, func(name string) bool { return slices.Contains(controllers, name) })
		if len(missing) < before {
			found = append(found, hierarchy{controllers: fields[1], path: fields[2]})
		}
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("they need cgroup v1, which has no %s here; cgroup v2 is not supported", strings.Join(missing, ", "))
	}
	return found, nil
}

// cgroup is a directory in each hierarchy.
type cgroup []string

// childCgroup names one below this process's own, whose limits therefore hold for it too. It creates nothing.
func childCgroup(name string) (cgroup, error) {
	all, err := hierarchies()
	var dirs cgroup
	for _, h := range all {
		dirs = append(dirs, filepath.Join(cgroupRoot, h.controllers, h.path, name))
	}
	return dirs, err
}

// create gives the owner the right to make cgroups below it and to move its own processes among them.
func (c cgroup) create(owner int) error {
	for _, dir := range c {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		if err := inheritCPUSet(dir); err != nil {
			return err
		}
		for _, name := range []string{".", "tasks", "cgroup.procs"} {
			if err := os.Chown(filepath.Join(dir, name), owner, owner); err != nil {
				return err
			}
		}
	}
	return nil
}

// inheritCPUSet is needed because a new cpuset has no CPUs, and so admits no process.
func inheritCPUSet(dir string) error {
	for _, name := range []string{"cpuset.cpus", "cpuset.mems"} {
		value, err := os.ReadFile(filepath.Join(filepath.Dir(dir), name))
		if errors.Is(err, fs.ErrNotExist) {
			return nil // Another hierarchy.
		}
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), value, 0)
		}
		if err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, "cgroup.clone_children"), []byte("1"), 0)
}

// join moves this process into it.
func (c cgroup) join() error {
	for _, dir := range c {
		if err := os.WriteFile(filepath.Join(dir, "cgroup.procs"), []byte("0"), 0); err != nil {
			return err
		}
	}
	return nil
}

// remove removes it with all below it. The kernel refuses until their processes, which must have been killed, are gone.
func (c cgroup) remove() error {
	deadline := time.Now().Add(time.Minute)
	for _, dir := range c {
		for err := removeCgroupTree(dir); err != nil; err = removeCgroupTree(dir) {
			if time.Now().After(deadline) {
				return fmt.Errorf("removing a cgroup: %w", err)
			}
			time.Sleep(50 * time.Millisecond)
		}
	}
	return nil
}

func removeCgroupTree(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if entry.IsDir() {
			err = errors.Join(err, removeCgroupTree(filepath.Join(dir, entry.Name())))
		}
	}
	if err != nil {
		return err
	}
	return os.Remove(dir)
}
