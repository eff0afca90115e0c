package sim

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/topology"
)

// MaxCPUs is the size of the largest machine that can be simulated.
const MaxCPUs = 4096

var shapePattern = regexp.MustCompile(`^(\d+)\s*[x×]\s*(\d+)\s*[x×]\s*(\d+)$`)

// LoadMachine returns the machine that an argument names: a preset, PACKAGESxCORESxTHREADS, or a
// directory with a sys/. Its error lists those forms.
func LoadMachine(argument string) (*topology.Topology, error) {
	t, err := findMachine(argument)
	if err != nil {
		return nil, fmt.Errorf("machine %q: %w. Use %s", argument, err, MachineForms())
	}
	return t, nil
}

// MachineForms describes the arguments that LoadMachine accepts.
func MachineForms() string {
	var names []string
	for _, preset := range Presets {
		names = append(names, preset.Name)
	}
	return fmt.Sprintf("a preset (%s), PACKAGESxCORESxTHREADS such as 2x16x2 with up to %d CPUs, or a directory that holds a sys/",
		strings.Join(names, ", "), MaxCPUs)
}

var errTooLarge = fmt.Errorf("it has more than %d CPUs", MaxCPUs)

func findMachine(argument string) (*topology.Topology, error) {
	name := units.NormalizeKey(argument)
	for _, preset := range Presets {
		if preset.Name == name {
			return preset.build(), nil
		}
	}
	if counts := shapePattern.FindStringSubmatch(name); counts != nil {
		return parseUniformMachine(counts[1:])
	}
	if info, err := os.Stat(argument); err != nil || !info.IsDir() {
		return nil, errors.New("there is no such preset or directory")
	}
	if _, err := os.Stat(filepath.Join(argument, "sys")); err != nil {
		return nil, errors.New("the directory holds no sys/")
	}
	t, err := topology.Read(os.DirFS(argument))
	if err == nil && len(t.CPUs) > MaxCPUs {
		err = errTooLarge
	}
	return t, err
}

func parseUniformMachine(digits []string) (*topology.Topology, error) {
	var counts []int
	cpus := 1
	for _, text := range digits {
		n, err := strconv.Atoi(text)
		if err != nil || n > MaxCPUs {
			return nil, errTooLarge
		}
		counts, cpus = append(counts, n), cpus*n
	}
	switch {
	case cpus == 0:
		return nil, errors.New("it has no CPUs")
	case cpus > MaxCPUs:
		return nil, errTooLarge
	}
	return topology.Uniform(counts[0], counts[1], counts[2]), nil
}
