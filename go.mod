module github.com/taintctl/taintctl

go 1.26.0
