package main

import (
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func TestSecondSignalIsToldFromADuplicate(t *testing.T) {
	for name, c := range map[string]struct {
		first, next os.Signal
		after       time.Duration
		leaves      bool
	}{
		"Ctrl-C twice":        {os.Interrupt, os.Interrupt, 100 * time.Millisecond, true},
		"a cancelled job":     {os.Interrupt, syscall.SIGTERM, 7 * time.Second, true},
		"timeout(1)":          {syscall.SIGTERM, syscall.SIGTERM, time.Millisecond, false},
		"a terminal closing":  {syscall.SIGHUP, syscall.SIGHUP, 300 * time.Millisecond, false},
		"a hangup much later": {os.Interrupt, syscall.SIGHUP, 5 * time.Second, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			signals := make(chan os.Signal)
			var cancelled, left bool
			go countSignals(signals, func() { cancelled = true }, func() { left = true })
			signals <- c.first
			time.Sleep(c.after)
			signals <- c.next
			close(signals)
			synctest.Wait()
			if !cancelled || left != c.leaves {
				t.Errorf("%s: cancelled %v and left %v, want true and %v", name, cancelled, left, c.leaves)
			}
		})
	}
}
