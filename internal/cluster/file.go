package cluster

import "io"

// Read builds a snapshot from what kubectl get -o yaml or -o json saves. The name stands in messages.
func Read(name string, r io.Reader) (*Snapshot, error) { panic("contract") }

// Apply lays the manifests in a file or folder ("-" is stdin) over the snapshot, as if they had
// been applied and rolled out. Objects without a namespace go into the one given.
func (s *Snapshot) Apply(path string, stdin io.Reader, namespace string) error { panic("contract") }
