// Sandbox runs a real Kubernetes control plane on loopback, with kwok playing
// the kubelets. It needs neither Docker nor, but for -nodes, root.
//
//	sandbox [flags]             run until interrupted
//	sandbox [flags] COMMAND...  run COMMAND against it, with kubectl on PATH
//	sandbox -control            run for a parent program
//	sandbox -install            fetch or build the servers, and exit
//	sandbox -nodes COMMAND...   run COMMAND beside real kubelets instead; see isolate_linux.go
//
// With -control it prints its coordinates as one line of JSON once it is ready.
// It then obeys the lines "stop-apiserver" and "start-apiserver" on stdin,
// answers each with "ok", and exits when stdin closes.
//
// TAINTCTL_SANDBOX_SERVERS=conda or =source says where the Kubernetes servers
// come from, and TAINTCTL_SANDBOX_CACHE where they are kept. stages.yaml lists
// the annotations that steer the simulated kubelets.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"
)

type options struct {
	audit       bool
	bare        bool
	control     bool
	crowded     bool
	installOnly bool
	nodes       bool
	heartbeat   time.Duration
	staggered   bool
	command     []string

	// address is the API server's.
	address string
	// realNodes names the nodes whose kubelets are real. Without any, kwok plays them.
	realNodes []string
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("sandbox: ")

	if play := role(); play != nil {
		exit(play(os.Args[1:]))
	}

	opts := options{address: loopback}
	flag.BoolVar(&opts.audit, "audit", true, "keep an audit log")
	flag.BoolVar(&opts.bare, "bare", false, "run only etcd and the API server")
	flag.BoolVar(&opts.control, "control", false, "take commands on stdin, and exit when it closes")
	flag.BoolVar(&opts.crowded, "crowded", false, "spend memory and latency to save CPU, for a machine that runs many sandboxes")
	flag.BoolVar(&opts.installOnly, "install", false, "fetch or build the servers, and exit")
	flag.BoolVar(&opts.nodes, "nodes", false, "run the command beside real kubelets, in private namespaces")
	flag.BoolVar(&opts.staggered, "staggered", false, "spread the renewals of the Leases over that time, where they otherwise all come at once")
	flag.DurationVar(&opts.heartbeat, "heartbeat", time.Second, "how often a simulated kubelet renews its Lease")
	flag.Parse()
	opts.command = flag.Args()

	exit(run(opts))
}

func exit(err error) {
	if failed, ok := errors.AsType[commandError](err); ok {
		os.Exit(failed.code)
	}
	if _, ok := errors.AsType[refusedError](err); ok {
		log.Print(err)
		os.Exit(refusedExit)
	}
	if err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

// refusedExit is the exit code for a [refusedError], by which a script tells it from a failure.
const refusedExit = 77

// refusedError says that the machine does not allow some part of the isolation of real nodes. They never run with less.
type refusedError struct{ cause error }

func (e refusedError) Error() string {
	return "real nodes cannot run on this machine: " + e.cause.Error()
}

func run(opts options) error {
	// A parent's death must lead to a cleanup, not a crash. A broken connection to the API server raises SIGPIPE too.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	var commands <-chan string
	if opts.control {
		commands = readCommands(os.Stdin, cancel)
	}

	children, err := newFamily()
	if err != nil {
		return err
	}
	defer children.end()

	in, err := newInstaller(children)
	if err != nil {
		return err
	}
	if opts.nodes {
		if len(opts.command) == 0 {
			return errors.New("-nodes needs a command, since nothing outside their namespaces can reach real nodes")
		}
		return runOnRealNodes(ctx, in, opts.command)
	}
	bin, err := in.install(ctx)
	if err != nil || opts.installOnly {
		return err
	}
	cp, err := startControlPlane(ctx, children, bin, opts)
	if err != nil {
		return err
	}
	defer cp.stop()
	go func() { cancel(<-cp.crashed) }()

	switch {
	case opts.control:
		err = obey(ctx, cp, commands, os.Stdout)
	case len(opts.command) > 0:
		err = runCommand(ctx, cp, opts.command)
	default:
		log.Printf("Kubernetes %s is up. Ctrl-C stops it. To use it:\n  export KUBECONFIG=%s PATH=%s:$PATH",
			bin.version, cp.kubeconfig, filepath.Dir(bin.kubectl))
		<-ctx.Done()
	}
	if crash, ok := errors.AsType[*exitError](context.Cause(ctx)); ok {
		return crash
	}
	return err
}

// commandError passes the exit code of the user's command on.
type commandError struct{ code int }

func (e commandError) Error() string { return fmt.Sprintf("exit status %d", e.code) }

func runCommand(ctx context.Context, cp *controlPlane, argv []string) error {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(),
		"KUBECONFIG="+cp.kubeconfig,
		"KUBECACHEDIR="+cp.path("kubectl-cache"),
		"PATH="+filepath.Dir(cp.bin.kubectl)+string(os.PathListSeparator)+os.Getenv("PATH"))
	// The cluster outlives an interrupt for long enough that a rollout can roll back.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 30 * time.Second

	return exitCodeOf(cmd.Run())
}

// exitCodeOf turns the failure of a command, which has said why itself, into a [commandError].
func exitCodeOf(err error) error {
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return commandError{code: max(failed.ExitCode(), 1)}
	}
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
