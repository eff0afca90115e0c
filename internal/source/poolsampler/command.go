package poolsampler

import (
	"fmt"
	"math/rand/v2"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/source/command"
)

// Set applies a sample.Set command and records an event for the change.
func (s *Sampler) Set(c sample.Command) error {
	if err := command.CheckPool(c, len(s.members)); err != nil {
		return err
	}
	m := &s.members[c.Pool]
	if err := command.CheckDesign(c.Setting, m.Design); err != nil {
		return err
	}
	s.commandMutex.Lock()
	defer s.commandMutex.Unlock()
	before := m.Pool.Settings()
	after, text, err := command.ApplySetting(c, before)
	if text == "" {
		return err
	}
	if err := s.checkThreadBudget(after.Int(setting.MaxThreads) - before.Int(setting.MaxThreads)); err != nil {
		return err
	}
	if err := m.Pool.Set(c.Setting, c.Value); err != nil {
		return err
	}
	s.AddEvent(sample.EventChanged, c.Pool, sample.Unknown, text)
	return nil
}

// checkThreadBudget returns an error if addedCount more threads would exceed the budget of all pools.
func (s *Sampler) checkThreadBudget(addedCount int) error {
	total := addedCount
	for i := range s.members {
		total += int(s.members[i].Pool.Settings()[setting.MaxThreads])
	}
	if addedCount > 0 && total > s.threadBudget {
		return fmt.Errorf("%s of all pools together must be at most %d, not %d", setting.MaxThreads, s.threadBudget, total)
	}
	return nil
}

// ResolveInjection validates a sample.Inject command, records its event, and returns its tasks and target
// CPUs.
func (s *Sampler) ResolveInjection(c sample.Command) (command.ResolvedInjection, error) {
	if err := command.CheckPool(c, len(s.members)); err != nil {
		return command.ResolvedInjection{}, err
	}
	injection, err := command.ResolveInjection(c, s.machine.Allowed(), rand.IntN)
	if err == nil {
		s.AddEvent(sample.EventInjected, c.Pool, injection.CPU, injection.Description)
	}
	return injection, err
}
