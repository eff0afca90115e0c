// Package command validates and describes the commands that every source accepts.
package command

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
)

// CheckPool returns an error unless c.Pool is in [0, poolCount).
func CheckPool(c sample.Command, poolCount int) error {
	if c.Pool < 0 || c.Pool >= poolCount {
		return fmt.Errorf("there is no pool %d", c.Pool)
	}
	return nil
}

// CheckDesign returns an error if design does not have the setting id.
func CheckDesign(id setting.ID, design setting.Design) error {
	if id >= setting.Count || design.Spec().HasSetting(id) {
		return nil
	}
	return fmt.Errorf("the %s design has no %s", design, id)
}

// ApplySetting returns the settings after a sample.Set command. text lists the requested change first, then
// the dependent ones; it is empty if nothing changes.
func ApplySetting(c sample.Command, before setting.Values) (after setting.Values, text string, err error) {
	if c.Setting >= setting.Count {
		return before, "", fmt.Errorf("there is no setting %d", c.Setting)
	}
	after, err = before.With(c.Setting, c.Value)
	if err != nil {
		return before, "", err
	}
	var changes []string
	for id := range setting.ID(setting.Count) {
		if before[id] == after[id] {
			continue
		}
		index := len(changes)
		if id == c.Setting {
			index = 0
		}
		changes = slices.Insert(changes, index, fmt.Sprintf("%s %s → %s", id, id.FormatForDisplay(before[id]), id.FormatForDisplay(after[id])))
	}
	return after, strings.Join(changes, ", "), nil
}

// ResolvedInjection is an injection with its targets.
type ResolvedInjection struct {
	sample.InjectionSpec
	LoadName string
	Count    int   // tasks for each of CPUs
	CPUs     []int // IDs
	CPU      int   // for the event: the only one, or sample.Unknown
}

// ResolveInjection selects the target CPUs of a sample.Inject command from allowed. If c names no CPU, it
// calls choose(n) for an index in [0, n).
func ResolveInjection(c sample.Command, allowed []int, choose func(int) int) (ResolvedInjection, error) {
	if c.Injection >= sample.InjectionCount {
		return ResolvedInjection{}, fmt.Errorf("no such injection type: %d", c.Injection)
	}
	spec := c.Injection.Spec()
	injection := ResolvedInjection{InjectionSpec: spec, LoadName: "injected " + spec.Name, Count: max(spec.TasksPerCPU*len(allowed), 1), CPU: c.CPU}
	switch {
	case injection.EveryCPU:
		injection.CPU, injection.CPUs = sample.Unknown, allowed
		return injection, nil
	case c.CPU == sample.Unknown:
		injection.CPU = allowed[choose(len(allowed))]
	case !slices.Contains(allowed, c.CPU):
		return ResolvedInjection{}, fmt.Errorf("CPU %d is not one that the pool may use", c.CPU)
	}
	injection.CPUs = []int{injection.CPU}
	return injection, nil
}

// DescribePermitsChange validates a sample.SetPermits command against the current resources. text is
// empty if nothing changes.
func DescribePermitsChange(c sample.Command, resources []sample.Resource) (text string, err error) {
	if c.Resource < 0 || c.Resource >= len(resources) {
		return "", fmt.Errorf("there is no resource %d", c.Resource)
	}
	resource := resources[c.Resource]
	if c.Value < 1 || c.Value > sample.MaxPermits {
		return "", fmt.Errorf("permits of %s must be from 1 to %d, not %d", resource.Name, sample.MaxPermits, c.Value)
	}
	if resource.Permits == sample.Count(c.Value) {
		return "", nil
	}
	return fmt.Sprintf("%s permits %d → %d", resource.Name, resource.Permits, c.Value), nil
}
