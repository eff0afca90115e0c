//go:build !linux

package process

import (
	"errors"

	"github.com/tpviz/tpviz/internal/sample"
)

// Open fails on this system.
func Open(int) (sample.Source, error) {
	return nil, errors.New("only Linux shows another process's threads; here, a program must serve its pools with pool/inspect")
}
