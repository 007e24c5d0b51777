// Package nodes holds the tests and the benchmark that need real kubelets, behind the
// build tag "nodes". `make test-nodes` and `make bench-requests` run them under `sandbox -nodes`.
package nodes
