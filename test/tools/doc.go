// Package tools tests how taintctl is installed and how its workflows and its Makefile are written.
// Its tests need git, make and actionlint, and so the build tag "tools": see `make test-tools`.
package tools
