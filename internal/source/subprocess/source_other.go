//go:build !linux

package subprocess

import (
	"context"
	"errors"

	"github.com/tpviz/tpviz/internal/sample"
)

// RunIfChild does nothing on this system.
func RunIfChild() {}

// Open fails on this system.
func Open(context.Context, Job) (sample.Source, error) {
	return nil, errors.New("a real CPU quota needs Linux: add --sim laptop to simulate one")
}

// StartCommand fails on this system.
func StartCommand(context.Context, CommandOptions) (*Command, error) {
	return nil, errors.New("attaching to a command needs Linux")
}
