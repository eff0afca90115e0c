// Package sparefd keeps one file descriptor in reserve, so that measurements continue after the
// process has reached its limit on open files.
package sparefd

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
)

var (
	mu    sync.Mutex
	spare atomic.Pointer[os.File] // written under mu
)

// IsExhausted reports whether err says that no file descriptor is free.
func IsExhausted(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

// Retry calls read and, if no descriptor was free, calls it again with the spare one released.
// read must close what it opens. The first call that finds a free descriptor reserves the spare.
func Retry(read func() ([]byte, error)) ([]byte, error) {
	data, err := read()
	if !IsExhausted(err) && spare.Load() != nil {
		return data, err
	}
	mu.Lock()
	defer mu.Unlock()
	if file := spare.Swap(nil); file != nil {
		_ = file.Close()
	}
	if IsExhausted(err) {
		data, err = read()
	}
	file, _ := os.Open(os.DevNull) // nil on failure: the next call retries
	spare.Store(file)
	return data, err
}
