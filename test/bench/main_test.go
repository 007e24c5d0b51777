// Package bench_test sets taintctl beside kubectl and a bare client-go program,
// on the sandbox. Its benchmarks print ratios and fail only if the work was not done.
// Its tests hold the counts of requests and moves, which do not depend on the machine.
package bench_test

import (
	"flag"
	"testing"

	"github.com/taintctl/taintctl/test/kind/harness"
)

var (
	runs    = flag.Int("runs", 3, "how many runs to take the median of")
	against = flag.String("against", "", "the path of an earlier taintctl, to run in turn with the others")
	small   = flag.Bool("small", false, "try the benchmarks on small clusters, where the figures mean nothing")
)

func TestMain(m *testing.M) { harness.Main(m) }

// sized picks a row's real size, or the one for -small.
func sized(full, reduced int) int {
	if *small {
		return reduced
	}
	return full
}
