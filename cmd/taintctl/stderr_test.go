package main

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestSpoolKeepsAllForASlowReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		s, start := newSpool(w), time.Now()
		var want, got strings.Builder
		for i := range 5000 {
			fmt.Fprintln(io.MultiWriter(s, &want), "line", i)
		}
		if took := time.Since(start); took > writeTimeout {
			t.Errorf("writing to a stuck reader took %v", took)
		}
		go func() {
			s.flush()
			_ = w.Close()
		}()
		for err := error(nil); err == nil; {
			time.Sleep(flushTimeout / 2)
			_, err = io.CopyN(&got, r, 8192)
		}
		if got.String() != want.String() {
			t.Errorf("the reader got %d bytes of %d", got.Len(), want.Len())
		}
	})
}

func TestSpoolLeavesAReaderThatTakesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		s := newSpool(w)
		fmt.Fprintln(s, "unread")
		start := time.Now()
		s.flush()
		if took := time.Since(start); took != flushTimeout {
			t.Errorf("waited %v, want %v", took, flushTimeout)
		}
		_ = r.Close()
		if _, err := fmt.Fprintln(s, "to nobody"); err != nil {
			t.Errorf("a closed reader gave %v", err)
		}
	})
}

func TestAFullSpoolHoldsUpItsWriterUntilItIsReadOrTheRunEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		s := newSpool(writer)
		_, _ = s.Write(make([]byte, 2*spoolSize))
		over, began := make(chan struct{}), time.Now()
		time.AfterFunc(time.Minute, func() { close(over) })
		time.AfterFunc(time.Hour, func() { _, _ = io.CopyN(io.Discard, reader, 2*spoolSize) })
		s.awaitRoom(over)
		if time.Since(began) != time.Minute {
			t.Errorf("with a run that ends, it waited %s", time.Since(began))
		}
		s.awaitRoom(nil)
		if time.Since(began) != time.Hour {
			t.Errorf("with a reader that wakes, it waited %s", time.Since(began))
		}
	})
}
