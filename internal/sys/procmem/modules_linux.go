package procmem

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/sys/elffile"
)

func (p *Process) readFileMappings() ([]mapping, error) {
	maps, err := p.openProcFile("maps")
	if err != nil {
		return nil, err
	}
	defer maps.Close()
	return parseFileMappings(maps)
}

// readModules returns the first mapping of the executable, then that of each library.
func (p *Process) readModules() ([]mapping, error) {
	mappings, err := p.readFileMappings()
	if err != nil {
		return nil, err
	}
	executablePath, err := os.Readlink(p.getPath("exe"))
	if err != nil {
		return nil, err
	}
	modules := selectModules(mappings)
	index := slices.IndexFunc(modules, func(module mapping) bool { return module.path == strings.ReplaceAll(executablePath, "\n", `\012`) })
	if index < 0 {
		return nil, fmt.Errorf("process %d does not map its executable %q", p.pid, executablePath)
	}
	return slices.Concat(modules[index:index+1], modules[:index], modules[index+1:]), nil
}

// ListModules implements probe.Target.
func (p *Process) ListModules() ([]probe.Module, error) {
	mappings, err := p.readModules()
	var modules []probe.Module
	for _, first := range mappings {
		modules = append(modules, probe.Module{Path: strings.TrimSuffix(first.path, " (deleted)"), Start: first.start})
	}
	return modules, err
}

// OpenModule implements probe.Target. A deleted library can be opened only with CAP_SYS_ADMIN or
// CAP_CHECKPOINT_RESTORE.
func (p *Process) OpenModule(module probe.Module) (probe.File, error) {
	modules, err := p.readModules()
	if err != nil {
		return nil, err
	}
	index := slices.IndexFunc(modules, func(first mapping) bool { return first.start == module.Start })
	if index < 0 {
		return nil, fmt.Errorf("%q is not mapped at %#x", module.Path, module.Start)
	}
	first := modules[index]
	paths := []string{p.getPath("exe")}
	if index > 0 {
		// The path in maps of a process under chroot is relative to this process's root.
		paths = []string{p.getPath("root") + module.Path, module.Path, p.getPath(fmt.Sprintf("map_files/%x-%x", first.start, first.end))}
	}
	for _, path := range paths {
		var file *os.File
		file, err = openMappedFile(path, first.file)
		if err == nil {
			return file, nil
		}
	}
	return nil, fmt.Errorf("open the file mapped as %q: %w", first.path, err)
}

// openMappedFile opens path if it is the regular file expected.
func openMappedFile(path string, expected fileID) (*os.File, error) {
	// O_PATH neither blocks on a FIFO nor calls a device's driver.
	handle, err := os.OpenFile(path, unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	info, err := handle.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%q is not a regular file", path)
	}
	// O_NONBLOCK fails instead of waiting for the holder of a lease.
	file, err := os.OpenFile(fmt.Sprintf("/proc/self/fd/%d", handle.Fd()), os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if err := verifyFileID(file, expected); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// verifyFileID maps file into this process to compare like with like: on overlayfs and btrfs, stat
// and /proc/PID/maps give different IDs for one file.
func verifyFileID(file *os.File, expected fileID) error {
	page, err := unix.Mmap(int(file.Fd()), 0, 1, unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Munmap(page) }()
	mappings, err := New(os.Getpid()).readFileMappings()
	if err != nil {
		return err
	}
	start := uint64(uintptr(unsafe.Pointer(&page[0])))
	if !slices.ContainsFunc(mappings, func(own mapping) bool { return own.start <= start && start < own.end && own.file == expected }) {
		return errors.New("the file was replaced after it was mapped")
	}
	return nil
}

// FindSymbols implements probe.Target.
func (p *Process) FindSymbols(module probe.Module, names ...string) (map[string]probe.Symbol, error) {
	reader, err := p.OpenModule(module)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	file, err := elffile.Parse(reader)
	if err != nil {
		return nil, fmt.Errorf("%q: %w", module.Path, err)
	}
	linked, err := file.FindSymbols(names...)
	if err != nil {
		return nil, fmt.Errorf("%q: %w", module.Path, err)
	}
	symbols := make(map[string]probe.Symbol, len(linked))
	for name, symbol := range linked {
		symbols[name] = probe.Symbol{Address: symbol.Address + file.ComputeLoadBias(module.Start), Size: symbol.Size}
	}
	return symbols, nil
}
