// Package subprocess runs a live scenario under a real kernel quota. The pools are in a child process,
// so that the dashboard is not throttled with them.
//
// The quota applies only to the child's workers. Its load generator and sampler model a service's
// clients and monitoring, and would otherwise consume the quota.
//
// StartCommand uses the same child to supervise an external program, with or without a quota.
package subprocess

import "github.com/tpviz/tpviz/scenarios"

// Job holds the inputs from which the child resolves the same scenario as its parent.
type Job struct {
	Path      string
	Text      []byte
	Machine   scenarios.Machine
	Overrides scenarios.Overrides
	Endless   bool
}

func (j Job) resolve() (*scenarios.Scenario, error) {
	file, err := scenarios.Parse(j.Path, j.Text)
	if err != nil {
		return nil, err
	}
	return file.Resolve(j.Machine, j.Overrides)
}
