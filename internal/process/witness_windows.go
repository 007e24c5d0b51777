package process

import "os/exec"

// attach does nothing, since a command inherits no lock on Windows.
func (Witness) attach(*exec.Cmd) (detach func()) { return func() {} }

// Running is never known on Windows.
func (Witness) Running() bool { return false }
