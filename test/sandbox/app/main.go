// App is the one program that the containers of real nodes run: a web server
// that stops gracefully on SIGTERM, with -pause the holder of a pod's namespaces, or with -hook a plan's command.
// It uses only the standard library, because the sandbox builds it from this file alone.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"
)

// work is how long a request takes, so that some are in flight when a pod is stopped.
const work = 20 * time.Millisecond

// readable is how long a hook leaves its output to be read.
const readable = 3 * time.Second

func main() {
	pause := flag.Bool("pause", false, "only wait for SIGTERM")
	start := flag.Duration("start", 0, "how long to wait before listening")
	restart := flag.Duration("restart", 0, "how long to wait instead, if the -started file exists")
	started := flag.String("started", "", "a file to create, which outlasts a reboot")
	hook := flag.String("hook", "", "print the arguments, and have the node's directory under this one take the -order")
	order := flag.String("order", "", "an order for the node, such as: reboot 2s")
	flag.Parse()
	if *hook != "" {
		runHook(*hook, *order)
	}

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	if *pause {
		<-ctx.Done()
		return
	}
	if *started != "" && !firstStart(*started) {
		start = restart
	}
	select {
	case <-time.After(*start):
		serve(ctx)
	case <-ctx.Done():
	}
}

// runHook is still running when a reboot cuts the power, as a command that calls reboot is.
func runHook(nodes, order string) {
	node := os.Getenv("TAINTCTL_NODE")
	fmt.Println(node, "says", flag.Args())
	time.Sleep(readable)
	if err := os.WriteFile(filepath.Join(nodes, node, "control"), []byte(order+"\n"), 0); err != nil {
		log.Fatal(err)
	}
	time.Sleep(time.Hour)
}

func firstStart(path string) bool {
	if _, err := os.Stat(path); err == nil {
		return false
	}
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		log.Fatal(err)
	}
	return true
}

func serve(ctx context.Context) {
	server := &http.Server{Addr: ":8080", Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(work)
		fmt.Fprintln(w, "ok")
	})}
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	select {
	case err := <-failed:
		log.Fatal(err)
	case <-ctx.Done():
		_ = server.Shutdown(context.Background())
	}
}
