package main

import (
	"slices"
	"strings"
	"testing"
)

func TestHierarchiesAreThoseThatAKubeletNeeds(t *testing.T) {
	got, err := parseHierarchies("9:name=systemd:/\n8:pids:/\n7:blkio:/\n6:freezer:/\n5:devices:/\n4:memory:/jobs/a:b\n3:cpuset:/\n2:cpu,cpuacct:/\n0::/\n")
	check(t, err)
	want := []hierarchy{{"pids", "/"}, {"blkio", "/"}, {"freezer", "/"}, {"devices", "/"}, {"memory", "/jobs/a:b"}, {"cpuset", "/"}, {"cpu,cpuacct", "/"}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCgroupV2IsRefused(t *testing.T) {
	if _, err := parseHierarchies("0::/user.slice\n"); err == nil || !strings.Contains(err.Error(), "need cgroup v1") {
		t.Errorf("got %v", err)
	}
}
