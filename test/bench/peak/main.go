// Peak runs a command, and prints its time and peak memory as JSON.
//
//	peak LIMIT COMMAND...
//
// Linux starts a child's peak at its parent's, so a benchmark that holds a whole
// cluster in memory needs a small process between itself and what it measures.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: peak LIMIT COMMAND...")
	}
	if err := measure(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func measure(limitText string, argv []string) error {
	limit, err := time.ParseDuration(limitText)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr

	start := time.Now()
	if err := cmd.Run(); err != nil && ctx.Err() == nil {
		return err
	}
	took := time.Since(start)
	peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak *= 1024 // Only macOS counts bytes.
	}
	return json.NewEncoder(os.Stdout).Encode(struct {
		Took    time.Duration
		Peak    int64
		Stopped bool
	}{took, peak, ctx.Err() != nil})
}
