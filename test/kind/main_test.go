// Package kind_test is the end-to-end suite. It drives the built binary against
// a real control plane and judges it from the cluster's side; see package harness.
package kind_test

import (
	"testing"

	"github.com/taintctl/taintctl/test/kind/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
