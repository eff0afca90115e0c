package procstat

import (
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/tpviz/tpviz/internal/sys/sparefd"
)

// cachedFileCount counts the files that this package holds open.
var cachedFileCount atomic.Int64

// maxCachedFileCount leaves most descriptors to the rest of the program, and nearly all under a low limit.
var maxCachedFileCount = sync.OnceValue(func() int64 {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // without a known limit, nothing is kept
	return int64(min(max(limit.Cur/8, (max(limit.Cur, 1024)-1024)/2), 1<<15))
})

// cachedFile is a /proc file that stays open between reads, up to maxCachedFileCount, which makes a read
// five times cheaper. An open file also stays with its thread when the ID is reused.
type cachedFile struct {
	fd     int
	isOpen bool
}

// read returns the start of the file directory+name, as much as fits in buffer.
func (f *cachedFile) read(directory, name string, buffer []byte) ([]byte, error) {
	if !f.isOpen && cachedFileCount.Load() < maxCachedFileCount() {
		_ = f.open(directory + name) // readOnce reports the error
	}
	if !f.isOpen {
		return readOnce(directory, name, buffer)
	}
	return f.readOpen(buffer)
}

func (f *cachedFile) open(path string) error {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	*f = cachedFile{fd: fd, isOpen: true}
	cachedFileCount.Add(1)
	return nil
}

func (f *cachedFile) readOpen(buffer []byte) ([]byte, error) {
	n, err := unix.Pread(f.fd, buffer, 0)
	return buffer[:max(n, 0)], err
}

func (f *cachedFile) close() {
	if f.isOpen {
		_ = unix.Close(f.fd)
		f.isOpen = false
		cachedFileCount.Add(-1)
	}
}

func readOnce(directory, name string, buffer []byte) ([]byte, error) {
	return sparefd.Retry(func() ([]byte, error) {
		var f cachedFile
		if err := f.open(directory + name); err != nil {
			return nil, err
		}
		defer f.close()
		return f.readOpen(buffer)
	})
}
