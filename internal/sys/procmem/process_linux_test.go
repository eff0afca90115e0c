package procmem

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/testutil/probetest"
)

const exitLeaderVariable = "TPVIZ_TEST_EXIT_LEADER"

// init runs on the main thread. In the child of TestReadsProcessWithZombieLeader it ends that thread alone.
func init() {
	if os.Getenv(exitLeaderVariable) != "" {
		runtime.LockOSThread()
		_, _, _ = unix.Syscall(unix.SYS_EXIT, 0, 0, 0)
	}
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestBatchFailsOnlyUnmappedRanges(t *testing.T) {
	pageBytes := os.Getpagesize()
	pages, err := unix.Mmap(-1, 0, 2*pageBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	requireNoError(t, err)
	defer func() { _ = unix.Munmap(pages) }()
	for index := range pageBytes {
		pages[index] = byte(index % 251)
	}
	requireNoError(t, unix.Mprotect(pages[pageBytes:], unix.PROT_NONE))
	start, process := uint64(uintptr(unsafe.Pointer(&pages[0]))), New(os.Getpid())
	rapid.Check(t, func(t *rapid.T) {
		reads := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) probe.Read {
			offset := pageBytes - rapid.IntRange(-16, 200).Draw(t, "distance")
			return probe.Read{Address: start + uint64(offset), Buffer: make([]byte, rapid.IntRange(0, 32).Draw(t, "length")), Failed: true}
		}), 1, 8).Draw(t, "reads")
		reads = slices.Repeat(reads, rapid.SampledFrom([]int{1, maxVectorLength + 1}).Draw(t, "repeatCount"))
		if err := process.ReadBatch(reads); err != nil {
			t.Fatal(err)
		}
		for index, read := range reads {
			offset := int(read.Address - start)
			isMapped := len(read.Buffer) == 0 || offset+len(read.Buffer) <= pageBytes
			if read.Failed == isMapped || isMapped && !bytes.Equal(read.Buffer, pages[offset:][:len(read.Buffer)]) {
				t.Fatalf("read %d at offset %d is %+v", index, offset, read)
			}
		}
	})
	if err := process.ReadMemory(^uint64(0), make([]byte, 8)); !errors.Is(err, unix.EFAULT) {
		t.Errorf("a read of the last address returned %v, expected EFAULT", err)
	}
}

// checkModule checks that module's file and its memory start with the same ELF header.
func checkModule(process *Process, module probe.Module) error {
	file, err := process.OpenModule(module)
	if err != nil {
		return err
	}
	defer file.Close()
	stored, mapped := make([]byte, 64), make([]byte, 64)
	_, err = file.ReadAt(stored, 0)
	if err := errors.Join(err, process.ReadMemory(module.Start, mapped)); err != nil {
		return err
	}
	if !bytes.Equal(stored, mapped) {
		return fmt.Errorf("%s starts with %q, and its memory with %q", module.Path, stored, mapped)
	}
	return nil
}

func copyFile(t *testing.T, source, destination string) {
	content, err := os.ReadFile(source)
	requireNoError(t, err)
	requireNoError(t, os.WriteFile(destination, content, 0o755))
}

func findLibc(t *testing.T, process *Process) probe.Module {
	modules, err := process.ListModules()
	requireNoError(t, err)
	index := slices.IndexFunc(modules, func(module probe.Module) bool { return filepath.Base(module.Path) == "libc.so.6" })
	if index < 0 {
		t.Skip("cat is not linked with glibc")
	}
	return modules[index]
}

func TestFindsSymbolAtItsRunTimeAddress(t *testing.T) {
	process := New(probetest.StartCat(t))
	symbols, err := process.FindSymbols(findLibc(t, process), "_libc_intl_domainname", "no_such_symbol")
	requireNoError(t, err)
	value := make([]byte, symbols["_libc_intl_domainname"].Size)
	requireNoError(t, process.ReadMemory(symbols["_libc_intl_domainname"].Address, value))
	if string(value) != "libc\x00" || len(symbols) != 1 {
		t.Errorf("symbols are %v with the value %q, expected one with \"libc\"", symbols, value)
	}
}

func TestOpensMappedFilesAfterReplacement(t *testing.T) {
	original, directory := New(probetest.StartCat(t)), filepath.Join(t.TempDir(), "with space")
	requireNoError(t, os.Mkdir(directory, 0o755))
	executablePath, libraryPath := filepath.Join(directory, "cat"), filepath.Join(directory, "libc.so.6")
	copyFile(t, original.getPath("exe"), executablePath)
	copyFile(t, findLibc(t, original).Path, libraryPath)
	command := exec.Command(executablePath, "-u")
	command.Env = []string{"LD_LIBRARY_PATH=" + directory}
	program := probetest.StartProgram(t, command)
	program.RunCommand(t, "{}")
	process := New(program.PID)
	library := findLibc(t, process)
	requireNoError(t, checkModule(process, library))

	arguments, err := process.ReadArguments()
	requireNoError(t, err)
	if value, _ := process.LookupEnv("LD_LIBRARY_PATH"); value != directory || !slices.Equal(arguments, command.Args) {
		t.Errorf("arguments are %q and LD_LIBRARY_PATH is %q", arguments, value)
	}

	requireNoError(t, errors.Join(os.Remove(executablePath), os.Remove(libraryPath)))
	modules, err := process.ListModules()
	requireNoError(t, err)
	if modules[0].Path != executablePath {
		t.Errorf("the first module is %q, expected %q", modules[0].Path, executablePath)
	}
	requireNoError(t, checkModule(process, modules[0]))
	for _, replace := range []func() error{
		func() error { return unix.Mkfifo(libraryPath, 0o644) },
		func() error { return os.WriteFile(libraryPath, bytes.Repeat([]byte("other"), 100), 0o644) },
	} {
		requireNoError(t, replace())
		// Without privileges, a deleted library cannot be opened.
		if err := checkModule(process, library); err != nil && !errors.Is(err, os.ErrPermission) {
			t.Error(err)
		}
		requireNoError(t, os.Remove(libraryPath))
	}
}

func TestReadsProcessWithZombieLeader(t *testing.T) {
	command := exec.Command(os.Args[0])
	command.Env = []string{exitLeaderVariable + "=1"}
	program := probetest.StartProgram(t, command)
	probetest.WaitUntil(t, func() error {
		if slices.ContainsFunc(probetest.ListThreads(t, program.PID), func(thread probe.KernelThread) bool { return thread.IsMain }) {
			return errors.New("the leader is still running")
		}
		return nil
	})
	modules, err := New(program.PID).ListModules()
	requireNoError(t, err)
	requireNoError(t, New(program.PID).ReadMemory(modules[0].Start, make([]byte, 8)))
	requireNoError(t, checkModule(New(program.PID), modules[0]))
}

const sampleMaps = `1000-2000 r--p 00000000 08:01 7    /lib/liba.so
2000-3000 rw-p 00000000 00:00 0    [heap]
3000-4000 r--p 00000000 08:01 9    /data/table
5000-6000 r--p 00000000 08:01 7    /lib/liba.so
6000-7000 r-xp 00001000 08:01 7    /lib/liba.so
`

func TestModuleIsTheMappingThatPrecedesCode(t *testing.T) {
	mappings, err := parseFileMappings(strings.NewReader(sampleMaps))
	requireNoError(t, err)
	if modules := selectModules(mappings); len(modules) != 1 || modules[0].start != 0x5000 || modules[0].path != "/lib/liba.so" {
		t.Errorf("modules are %+v, expected /lib/liba.so at 0x5000", modules)
	}
}

func FuzzParseFileMappings(f *testing.F) {
	f.Add(sampleMaps)
	f.Fuzz(func(t *testing.T, maps string) {
		mappings, _ := parseFileMappings(strings.NewReader(maps))
		for _, module := range selectModules(mappings) {
			if module.offset != 0 {
				t.Errorf("module %+v does not start at offset 0", module)
			}
		}
	})
}
