package topology

import (
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

func readHost() (*Topology, error) { return readWithMask(rawFS("/"), readProcessMask()), nil }

// readProcessMask asks for the main thread's mask, since the calling thread may be pinned.
func readProcessMask() []int {
	const maxCPUCount = 8192
	mask := unix.NewCPUSet(maxCPUCount)
	if unix.SchedGetaffinityDynamic(os.Getpid(), mask) != nil {
		return nil
	}
	var ids []int
	for id, count := 0, mask.Count(); len(ids) < count; id++ {
		if mask.IsSet(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// rawFS is os.DirFS without registration with the netpoller, which costs more than reading a sysfs file.
type rawFS string

func (root rawFS) ReadDir(name string) ([]fs.DirEntry, error) {
	return os.ReadDir(string(root) + name)
}

func (root rawFS) Open(name string) (fs.File, error) {
	fd, err := unix.Open(string(root)+name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return rawFile(fd), err
}

type rawFile int

func (f rawFile) Stat() (fs.FileInfo, error) { return nil, fs.ErrInvalid }
func (f rawFile) Close() error               { return unix.Close(int(f)) }

func (f rawFile) Read(buffer []byte) (int, error) {
	n, err := unix.Read(int(f), buffer)
	if n == 0 && err == nil {
		err = io.EOF
	}
	return max(n, 0), err
}
