// Taintctl changes Kubernetes node taints, and runs node maintenance, without hurting a workload.
package main

import (
	"context"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
)

func main() {
	// Libraries log straight to stderr. What matters in their logs also comes back as an error.
	klog.SetLogger(logr.Discard())
	log.SetOutput(io.Discard)
	os.Exit(run(streams{in: os.Stdin, out: os.Stdout, err: os.Stderr}, os.Args))
}

type streams struct {
	in       io.Reader
	out, err io.Writer
}

// app is what every verb works with.
type app struct {
	in  io.Reader
	out io.Writer
	err *spool
	// program is the name that the user types: "taintctl" or "kubectl taintctl".
	program    string
	connection connection
	warnings   warnings
	// parsed is set once the command line has parsed. An error before that is one of usage.
	parsed bool
}

// run is the whole program: argv starts with its name, and the result is its exit code.
func run(s streams, argv []string) int {
	a := &app{in: s.in, out: s.out, err: newSpool(s.err), program: "taintctl"}
	defer a.err.flush()
	a.warnings.out = a.err

	args := append([]string{}, argv[1:]...)
	switch strings.TrimSuffix(filepath.Base(argv[0]), ".exe") {
	case "kubectl-taintctl":
		a.program = "kubectl taintctl"
	case "kubectl_complete-taintctl":
		// kubectl asks a program of this name to complete the plugin's arguments.
		a.program, args = "kubectl taintctl", append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root := a.rootCommand()
	root.SetArgs(args)
	return a.exitCode(root.ExecuteContextC(context.Background()))
}
