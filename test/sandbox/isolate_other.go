//go:build !linux

package main

import (
	"context"
	"errors"
)

func role() func(args []string) error { return nil }

func runOnRealNodes(context.Context, installer, []string) error {
	return refusedError{errors.New("they need Linux")}
}
