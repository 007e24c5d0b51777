package plan

import (
	"encoding/json"
	"slices"

	"github.com/taintctl/taintctl/internal/words"
)

// Program is a command that is run for a node.
type Program struct {
	Command []string
	// Image is empty for a command that runs on this machine. Otherwise it runs on the node, in a privileged pod.
	Image string
}

// String gives the command as it will run, and where.
func (p Program) String() string {
	if p.Image == "" {
		return words.Shell(p.Command...)
	}
	return words.Shell(p.Command...) + " on the node, in a privileged pod of " + p.Image
}

// Program is what a run step runs, or what an each asks. Other steps have none.
func (s Step) Program() Program {
	if s.Kind == StepEach {
		return s.When
	}
	return Program{Command: s.Command, Image: s.Image}
}

// RunsOnNodes reports whether any of the plan's commands runs in a pod.
func (p *Plan) RunsOnNodes() bool {
	return slices.ContainsFunc(p.Actions(), func(s Step) bool { return s.Program().Image != "" })
}

// whenCodec is a command, or a map that has one.
func whenCodec() codec[Program] {
	local, full := command(), object("[./needs-reboot.sh], or {image: busybox, command: [test, -e, /host/run/reboot-required]}",
		newField("image", checkedText("an image", checkImage), func(p *Program) *string { return &p.Image },
			"Asks on the node, in a privileged pod of this image that has the host's root at /host."),
		newField("command", command(), func(p *Program) *[]string { return &p.Command },
			"The program and its arguments.").required("[./needs-reboot.sh]"),
	)
	return codec[Program]{
		read: func(in input) Program {
			if in.shape == mapShape {
				return full.read(in)
			}
			return Program{Command: local.read(in)}
		},
		write: func(p Program) json.RawMessage {
			if p.Image != "" {
				return full.write(p)
			}
			return local.write(p.Command)
		},
		schema: schema{AnyOf: []schema{local.schema, full.schema}},
	}
}
