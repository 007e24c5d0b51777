package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// onSignals returns a context that the first signal cancels, and one that the second does.
func onSignals(parent context.Context) (first, second context.Context, stop func()) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// Under nohup, a hangup is what the operator means the run to survive.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	// A closed stdout must not end the run. Ignoring the signal would make hooks ignore it too.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	first, cancelFirst := context.WithCancel(parent)
	second, cancelSecond := context.WithCancel(parent)
	go countSignals(signals, cancelFirst, cancelSecond)
	return first, second, func() {
		// Whoever has signalled once may do so again while the process ends, which must not take the place of its exit code.
		if first.Err() != nil {
			signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM)
		}
		signal.Stop(signals)
		close(signals)
		cancelFirst()
		cancelSecond()
	}
}

func countSignals(signals <-chan os.Signal, first, second func()) {
	if _, ok := <-signals; !ok {
		return
	}
	at := time.Now()
	first()
	for sig := range signals {
		if time.Since(at) >= duplicateWindow(sig) {
			second()
			return
		}
	}
}

// duplicateWindow is how soon after the first signal another counts as the same request to stop, and not as
// one to abandon the rollback. A closing terminal hangs up twice, through the shell and the kernel,
// and timeout(1) signals the process and then its group.
func duplicateWindow(sig os.Signal) time.Duration {
	if sig == syscall.SIGHUP {
		return time.Second
	}
	return 20 * time.Millisecond
}
