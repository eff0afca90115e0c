package scenarios

import "github.com/tpviz/tpviz/internal/sample"

// NewInjectedTask returns the steps of one task of an injection.
func NewInjectedTask(spec sample.InjectionSpec) Cursor {
	step := &Step{Kind: OpBlock, time: newFixedDistribution(spec.SleepTime)}
	switch {
	case spec.CPUTime > 0:
		step = &Step{Kind: OpCPU, time: newFixedDistribution(spec.CPUTime)}
	case spec.KillsWorker:
		step = &Step{Kind: OpCrash}
	case spec.HoldsLock:
		step.next = &Step{Kind: OpUnlock}
		step = &Step{Kind: OpLock, next: step}
	}
	return Cursor{step: step}
}
