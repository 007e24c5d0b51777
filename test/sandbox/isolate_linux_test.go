//go:build nodes

package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// hostState is what real nodes would change if their isolation or their cleanup failed.
func hostState(t *testing.T) []string {
	t.Helper()
	var state []string
	for _, path := range []string{
		"/proc/sys/kernel/panic", "/proc/sys/kernel/panic_on_oops", "/proc/sys/kernel/hostname", "/proc/sys/vm/overcommit_memory",
		"/proc/sys/net/ipv4/ip_forward", "/proc/net/route", "/proc/self/mountinfo",
	} {
		content, err := os.ReadFile(path)
		check(t, err)
		state = append(state, path+": "+string(content))
	}
	// A cgroup cannot be removed while it has a process, so these speak for the processes too.
	patterns, err := childCgroup("taintctl-sandbox-*")
	check(t, err)
	for _, pattern := range append(patterns, "/sys/class/net/*") {
		paths, err := filepath.Glob(pattern)
		check(t, err)
		state = append(state, paths...)
	}
	return state
}

func TestRealNodesAreIsolated(t *testing.T) {
	before := hostState(t)
	cmd := sandbox(t, t.TempDir(), "-nodes", "sh", "-c", `
		readlink /proc/self/ns/user /proc/self/ns/net /proc/self/ns/mnt /proc/self/ns/pid /proc/self/ns/cgroup
		echo uids $(cat /proc/self/uid_map)
		echo default routes $(cut -f2 /proc/net/route | grep -c 00000000)
		echo links $(ls /sys/class/net | grep -E '^(eth|en|wl|br|n[0-9])')
		[ -w /proc/sys/kernel/panic ] || echo tunables are read-only
		exit 7`)
	cmd.Stderr = os.Stderr
	output, _ := cmd.Output()
	if code := cmd.ProcessState.ExitCode(); code != 7 {
		t.Fatalf("got exit code %d and output %q", code, output)
	}

	lines := strings.Split(string(output), "\n")
	for i, kind := range []string{"user", "net", "mnt", "pid", "cgroup"} {
		ours, err := os.Readlink("/proc/self/ns/" + kind)
		check(t, err)
		if !strings.HasPrefix(lines[i], kind+":") || lines[i] == ours {
			t.Errorf("its %s namespace is %q, and the host's is %q", kind, lines[i], ours)
		}
	}
	for _, want := range []string{fmt.Sprintf("uids 0 %d 65536", hostID), "default routes 0", "links br0 n0 n1 n2 n3", "tunables are read-only"} {
		if !slices.Contains(lines, want) {
			t.Errorf("want the line %q in:\n%s", want, output)
		}
	}
	if after := hostState(t); !slices.Equal(before, after) {
		t.Errorf("the host went from %q to %q", before, after)
	}
}

func TestRealNodesLeaveNothingAfterAKill(t *testing.T) {
	for name, sign := range map[string]int{"of the sandbox": 1, "of its process group": -1} {
		t.Run(name, func(t *testing.T) {
			before, dir := hostState(t), t.TempDir()
			cmd := sandbox(t, dir, "-nodes", "sh", "-c",
				"kubectl run web --image="+imageName+" >&2 && kubectl wait --for=condition=Ready --timeout=2m pod/web && sleep 600")
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			stdout, err := cmd.StdoutPipe()
			check(t, err)
			check(t, cmd.Start())
			if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
				t.Fatalf("no pod started: %v", cmd.Wait())
			}
			if slices.Equal(before, hostState(t)) {
				t.Error("the running nodes have no cgroup")
			}

			check(t, syscall.Kill(sign*cmd.Process.Pid, syscall.SIGKILL))
			_ = cmd.Wait()
			restored := func(context.Context) (bool, error) { return slices.Equal(before, hostState(t)), nil }
			if wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, time.Minute, true, restored) != nil {
				t.Errorf("the host went from %q to %q", before, hostState(t))
			}
			if left, _ := os.ReadDir(dir); len(left) > 0 {
				t.Errorf("it left %v", left)
			}
		})
	}
}

func TestRealNodesAreRefusedWithoutRoot(t *testing.T) {
	const nobody = 65534
	cmd := sandbox(t, t.TempDir(), "-nodes", "true")
	cmd.Path, cmd.Dir = "/proc/self/exe", "/" // The test's own directories are closed to other users.
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != refusedExit || !strings.Contains(string(output), "cannot run on this machine: only root") {
		t.Errorf("got %v and output %q", err, output)
	}
}
