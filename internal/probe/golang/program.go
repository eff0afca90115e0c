package golang

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/probe/decode"
	"github.com/tpviz/tpviz/internal/sys/elffile"
)

const maxFunctionBytes = 64 << 10

// program has what does not change while the process runs.
type program struct {
	layout
	module  module
	machine elf.Machine

	sched, allp, allm, allgs, memstats, semtable uint64 // addresses of the runtime's variables

	housekeepingEntries []uint64 // start functions of the threads that never run goroutines
}

// variable says how to recognize a variable of the runtime in a stripped executable: it is the only
// address at which all of functions use all of fields.
type variable struct {
	name        string
	address     *uint64
	functions   []string
	fields      []uint64
	hasPointers bool // so it is in .bss, not in .noptrbss
}

// listVariables returns sched first, because the search for the others excludes its fields.
func (p *program) listVariables() []variable {
	return []variable{
		{"runtime.sched", &p.sched, []string{"runtime.findRunnable"}, []uint64{p.SchedLock, p.SchedNPIdle, p.SchedRunqSize, p.SchedGCWaiting}, true},
		{"runtime.allp", &p.allp, []string{"runtime.procresize", "runtime.preemptall"}, []uint64{0}, true},
		{"runtime.allm", &p.allm, []string{"runtime.mcommoninit", "runtime.mexit"}, []uint64{0}, true},
		{"runtime.allgs", &p.allgs, []string{"runtime.allgadd", "runtime.forEachG"}, []uint64{0}, true},
		{"runtime.semtable", &p.semtable, []string{"runtime.semacquire1", "runtime.semrelease1"}, []uint64{0}, true},
		{"runtime.memstats", &p.memstats, []string{"runtime.gcMarkTermination"}, []uint64{p.StatsPauseTotal, p.StatsNumGC, p.StatsNumForcedGC}, false},
	}
}

// loadProgram uses the release's known layout, or else the executable's DWARF.
func loadProgram(target probe.Target, executable probe.Module, file *elffile.File, release string) (*program, error) {
	if file.Machine != elf.EM_X86_64 && file.Machine != elf.EM_AARCH64 {
		return nil, fmt.Errorf("machine %v is not supported; amd64 and arm64 are", file.Machine)
	}
	layout, isKnown := findLayout(release)
	cause := fmt.Errorf("the layouts of Go %s are built in", knownReleases)
	if isKnown {
		loaded, err := locateVariables(target, executable, file, layout)
		if !errors.Is(err, errLayoutMismatch) {
			return loaded, err
		}
		cause = err
	}
	layout, err := readDWARFLayout(file)
	if err != nil {
		return nil, fmt.Errorf("%w, and %w", cause, err)
	}
	return locateVariables(target, executable, file, layout)
}

var errLayoutMismatch = errors.New("the runtime does not have the expected layout")

func locateVariables(target probe.Target, executable probe.Module, file *elffile.File, layout layout) (*program, error) {
	reader := &decode.Reader{Memory: target}
	module, err := findModule(reader, file, file.ComputeLoadBias(executable.Start), &layout)
	if err != nil {
		return nil, err
	}
	loaded := &program{layout: layout, module: module, machine: file.Machine}
	variables := loaded.listVariables()
	housekeeping := []string{"runtime.sysmon", "runtime.templateThread"}
	functionNames, variableNames := slices.Clone(housekeeping), []string{}
	for _, variable := range variables {
		functionNames = append(functionNames, variable.functions...)
		variableNames = append(variableNames, variable.name)
	}
	functions := module.findRuntimeFunctions(reader, functionNames)
	for _, name := range housekeeping {
		loaded.housekeepingEntries = append(loaded.housekeepingEntries, functions[name].Address)
	}
	symbols, err := target.FindSymbols(executable, variableNames...)
	if err != nil {
		return nil, err
	}
	if sched, ok := symbols["runtime.sched"]; ok && sched.Size != layout.SchedSize {
		return nil, fmt.Errorf("%w: runtime.sched has %d bytes, not %d", errLayoutMismatch, sched.Size, layout.SchedSize)
	}
	for _, variable := range variables {
		if symbol, ok := symbols[variable.name]; ok {
			*variable.address = symbol.Address
			continue
		}
		candidates := loaded.findCandidates(reader, variable, functions)
		if reader.Err == nil && len(candidates) != 1 {
			return nil, fmt.Errorf("%w: the code has %d candidates for %s", errLayoutMismatch, len(candidates), variable.name)
		}
		if reader.Err != nil {
			return nil, reader.Err
		}
		*variable.address = candidates[0]
	}
	return loaded, reader.Err
}

// findCandidates returns the addresses that fit the description of variable.
func (p *program) findCandidates(reader *decode.Reader, variable variable, functions map[string]probe.Symbol) []uint64 {
	var candidates []uint64
	for index, name := range variable.functions {
		function := functions[name]
		code := reader.ReadRecord(function.Address, min(function.Size, maxFunctionBytes))
		references := decode.FindReferences(p.machine, code, function.Address, decode.RelativeOnly)
		if index == 0 {
			for _, reference := range references {
				candidates = append(candidates, reference-variable.fields[0])
			}
		}
		candidates = slices.DeleteFunc(candidates, func(base uint64) bool {
			isInBSS, isInSched := p.module.bss <= base && base < p.module.endBSS, base-p.sched < p.SchedSize
			return isInBSS != variable.hasPointers || isInSched ||
				slices.ContainsFunc(variable.fields, func(field uint64) bool { return !slices.Contains(references, base+field) })
		})
	}
	// The length and the capacity of a slice are not candidates of their own.
	return slices.DeleteFunc(slices.Clone(candidates), func(base uint64) bool { return slices.Contains(candidates, base-decode.WordBytes) })
}
