package decode

import (
	"debug/elf"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/elffile"
)

// NewSnapshot returns a snapshot in which every counter is unknown.
func NewSnapshot() *probe.Snapshot {
	return &probe.Snapshot{GCPauseTime: sample.Unknown, GCPauseCount: sample.Unknown, SafepointTime: sample.Unknown}
}

// NewPool returns a pool with an unbounded queue, in which every counter is unknown.
func NewPool(name, kind string) probe.Pool {
	unknown := sample.RuntimeSetting{Value: sample.Unknown}
	return probe.Pool{
		Key: kind, Name: name, Kind: kind,
		MinThreads: unknown, MaxThreads: unknown, QueueLimit: sample.UnboundedQueue,
		Queued: sample.Unknown, Completed: sample.Unknown, IterationTime: sample.Unknown,
	}
}

// InspectModule calls inspect with module's ELF file, which is open during the call.
func InspectModule(target probe.Target, module probe.Module, inspect func(*elffile.File) error) error {
	reader, err := target.OpenModule(module)
	if err != nil {
		return err
	}
	defer reader.Close()
	file, err := elffile.Parse(reader)
	if err != nil {
		return err
	}
	return inspect(file)
}

// ReadMachine returns the instruction set of module.
func ReadMachine(target probe.Target, module probe.Module) (elf.Machine, error) {
	var machine elf.Machine
	err := InspectModule(target, module, func(file *elffile.File) error {
		machine = file.Machine
		return nil
	})
	return machine, err
}
