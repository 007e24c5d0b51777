//go:build !windows

package process

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
)

// unusedDescriptors keeps the witness above the numbers that scripts redirect.
const unusedDescriptors = 17

// attach has the command inherit the locked file, and returns what removes that once the command has ended.
// Where no file can be made, the command runs without.
func (w Witness) attach(cmd *exec.Cmd) (detach func()) {
	if w == "" {
		return func() {}
	}
	_ = os.Remove(string(w))                                                      // That of an earlier try.
	file, err := os.OpenFile(string(w), os.O_RDONLY|os.O_CREATE|os.O_EXCL, 0o444) //nolint:gosec // It is empty, and other operators must be able to try its lock.
	if err != nil {
		return func() {}
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err == nil {
		cmd.ExtraFiles = append(make([]*os.File, unusedDescriptors), file)
	}
	return func() {
		_ = os.Remove(string(w))
		_ = file.Close()
	}
}

// Running reports whether the command, or anything that it started, is still there.
func (w Witness) Running() bool {
	file, err := os.OpenFile(string(w), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	return errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}
