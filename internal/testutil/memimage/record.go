package memimage

import (
	"maps"
	"path"
	"time"

	"github.com/tpviz/tpviz/internal/probe"
)

// Record returns a Target that forwards to target, and the Image that it fills.
func Record(target probe.Target) (probe.Target, *Image) {
	image := &Image{
		Environment: map[string]string{},
		Symbols:     map[uint64]map[string]probe.Symbol{},
		Files:       map[uint64]extents{},
	}
	return recorder{target, image}, image
}

type recorder struct {
	target probe.Target
	image  *Image
}

func (r recorder) ReadMemory(address uint64, buffer []byte) error {
	err := r.target.ReadMemory(address, buffer)
	if err == nil {
		r.image.WriteMemory(address, buffer)
	}
	return err
}

func (r recorder) ReadBatch(reads []probe.Read) error {
	if err := r.target.ReadBatch(reads); err != nil {
		return err
	}
	for _, read := range reads {
		if !read.Failed {
			r.image.WriteMemory(read.Address, read.Buffer)
		}
	}
	return nil
}

func (r recorder) ListModules() ([]probe.Module, error) {
	modules, err := r.target.ListModules()
	r.image.Modules = nil
	for _, module := range modules {
		r.image.Modules = append(r.image.Modules, probe.Module{Path: "/" + path.Base(module.Path), Start: module.Start})
	}
	return modules, err
}

func (r recorder) FindSymbols(module probe.Module, names ...string) (map[string]probe.Symbol, error) {
	symbols, err := r.target.FindSymbols(module, names...)
	if r.image.Symbols[module.Start] == nil {
		r.image.Symbols[module.Start] = map[string]probe.Symbol{}
	}
	maps.Copy(r.image.Symbols[module.Start], symbols)
	return symbols, err
}

func (r recorder) OpenModule(module probe.Module) (probe.File, error) {
	file, err := r.target.OpenModule(module)
	if err != nil {
		return nil, err
	}
	return recordedFile{file, r.image, module.Start}, nil
}

func (r recorder) ReadArguments() ([]string, error) {
	arguments, err := r.target.ReadArguments()
	r.image.Arguments = nil
	for _, argument := range arguments {
		r.image.Arguments = append(r.image.Arguments, path.Base(argument))
	}
	return arguments, err
}

func (r recorder) LookupEnv(name string) (value string, found bool) {
	value, found = r.target.LookupEnv(name)
	if found {
		r.image.Environment[name] = value
	}
	return value, found
}

func (r recorder) ReadMonotonicTime() (time.Duration, error) {
	now, err := r.target.ReadMonotonicTime()
	r.image.MonotonicTime = now
	return now, err
}

type recordedFile struct {
	probe.File
	image       *Image
	moduleStart uint64
}

func (f recordedFile) ReadAt(buffer []byte, offset int64) (int, error) {
	length, err := f.File.ReadAt(buffer, offset)
	f.image.Files[f.moduleStart] = f.image.Files[f.moduleStart].write(uint64(offset), buffer[:length])
	return length, err
}
