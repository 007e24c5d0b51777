// Package tools tests how taintctl is installed and how its workflows are written.
// Its tests need git and actionlint, and so the build tag "tools": see `make test-tools`.
package tools
