// Package holds_test draws sequences of commands, kills and accidents, and checks on the real control plane that no node is ever opened too soon or left closed.
package holds_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

var (
	sequences = flag.Int("sequences", 4, "how many random sequences to try")
	seed      = flag.Uint64("seed", 1, "the seed of the random sequences")
)

const stepsInASequence = 8

func TestMain(m *testing.M) { h.Main(m) }

func TestEveryCommandKeepsEveryHold(t *testing.T) {
	for i := range *sequences {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, rand.New(rand.NewPCG(*seed, uint64(i))))
			for range stepsInASequence {
				w.step()
				w.expectLastingTaints()
				w.expectTrueStatus()
				if t.Failed() {
					break
				}
			}
			w.restoreAll()
			w.hooks.expectClosedThroughout(w.seen)
			w.expectNothingLeft()
		})
	}
}
