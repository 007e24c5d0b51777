// Package karpenter tests taintctl against the real Karpenter, which test/karpenter builds. `make test-karpenter` runs it.
package karpenter
