//go:build !windows

package process

import (
	"os"
	"syscall"
)

// ownGroup starts a session, not just a group: a command that asks for a
// password then fails at once, instead of stopping or writing over the screen.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func endGroup(leader *os.Process, force bool) error {
	if force {
		return syscall.Kill(-leader.Pid, syscall.SIGKILL)
	}
	return syscall.Kill(-leader.Pid, syscall.SIGTERM)
}
