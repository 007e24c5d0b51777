package harness

import (
	"errors"
	"testing"
	"time"
)

// Patience bounds every wait. It is far above what a healthy run needs, so that
// a loaded machine makes a test slow but does not fail it.
const Patience = 2 * time.Minute

// Eventually returns once the condition holds, and ends the test after [Patience].
// what completes "waiting for ...".
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	Succeeds(t, "waiting for "+what, func() error {
		if condition() {
			return nil
		}
		return errors.New("it did not happen")
	})
}

// Succeeds calls try until it returns nil. After [Patience] it ends the test with the last error.
func Succeeds(t testing.TB, doing string, try func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 10 * time.Millisecond; ; pause = min(pause*3/2, 200*time.Millisecond) {
		err := try()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s: after %s: %v", doing, Patience, err)
		}
		time.Sleep(pause)
	}
}

// Eventually is the function of that name, for the cluster's test.
func (c *Cluster) Eventually(what string, condition func() bool) {
	c.t.Helper()
	Eventually(c.t, what, condition)
}
