package process

import (
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/types"
)

// Witness is a file that a command keeps locked, so that any process on this machine can
// tell that it is still running after the taintctl that started it was killed.
type Witness string

// WitnessOf is that of the hook for one Node.
func WitnessOf(node types.UID) Witness {
	return Witness(filepath.Join(os.TempDir(), "taintctl-hook-"+filepath.Base(string(node))))
}
