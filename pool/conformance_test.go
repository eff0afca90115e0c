package pool

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/source/sim"
	"github.com/tpviz/tpviz/scenarios"
	"github.com/tpviz/tpviz/topology"
)

// The simulator and the pool run each scenario in lockstep. Every task sleeps for sleepDuration in
// the simulator, and on a channel in the pool. At most one arrival, completion or change of
// settings happens per stepInterval; the test repeats it on the pool, and waits until the pool is
// in the simulator's state. So the result depends on neither the host's speed nor its CPUs.
const (
	stepInterval  = 100 * time.Millisecond
	sleepDuration = 5 * time.Second
)

type conformanceCase struct {
	pools   []string // the keys of each pool
	tasks   []string // the keys of each task's load, in order of arrival; "wait" declares the block
	changes string
}

func repeatTasks(count int, keys ...string) (tasks []string) {
	for i := range count {
		tasks = append(tasks, keys[i%len(keys)])
	}
	return tasks
}

var conformanceCases = map[string]conformanceCase{
	"fillers for detected blocks": {pools: []string{"min-threads=1, max-threads=4, active-limit=2"}, tasks: repeatTasks(9, "")},
	"fillers for declared blocks": {pools: []string{"min-threads=2, max-threads=5, active-limit=2, fillers='declared'"}, tasks: repeatTasks(10, "wait", "wait", "")},
	"no fillers":                  {pools: []string{"active-limit=3, fillers='none'"}, tasks: repeatTasks(10, "wait")},
	"growth in batches":           {pools: []string{"min-threads=0, max-threads=7, growth-batch=3"}, tasks: repeatTasks(9, "wait")},
	"priorities": {
		pools: []string{"max-threads=1, queues='shared'"},
		tasks: repeatTasks(24, "wait, priority='low'", "wait, priority='high'", "wait", "wait, priority='high'", "wait, priority='high'"),
	},
	"nearest victim first": {pools: []string{"max-threads=1"}, tasks: repeatTasks(8, "wait, cpus=[0]", "wait, cpus=[2]", "wait, cpus=[1]", "wait, cpus=[4]")},
	"no stealing":          {pools: []string{"active-limit=2, steal=false, fillers='none'"}, tasks: repeatTasks(9, "wait, cpus=[0]", "wait, cpus=[0]", "wait, cpus=[5]")},
	"reject":               {pools: []string{"max-threads=2, queue-limit=3, when-full='reject'"}, tasks: repeatTasks(8, "wait")},
	"drop oldest":          {pools: []string{"max-threads=2, queue-limit=3, when-full='drop-oldest'"}, tasks: repeatTasks(9, "wait", "wait, priority='low'", "wait")},
	"queue-full growth":    {pools: []string{"min-threads=2, max-threads=4, queue-limit=2, growth='queue-full', when-full='reject'"}, tasks: repeatTasks(8, "")},
	"shared limit": {
		pools: []string{"share-limit=true, active-limit=2, fillers='none'", "share-limit=true, active-limit=2, fillers='none'"},
		tasks: repeatTasks(9, "wait, pool='p0'", "wait, pool='p0'", "wait, pool='p1'"),
	},
	"reconfiguration": {
		pools: []string{"min-threads=1, max-threads=2"}, tasks: repeatTasks(10, "wait"),
		changes: "change = [{at='2s', max-threads=3}, {at='3s', max-threads=1}]",
	},
}

func (c conformanceCase) formatScenario() string {
	var text strings.Builder
	fmt.Fprintf(&text, "duration = '1h'\n%s\npool = [\n", c.changes)
	for i, keys := range c.pools {
		fmt.Fprintf(&text, "{name='p%d', idle-timeout='1h', affinity='none', %s},\n", i, keys)
	}
	text.WriteString("]\nload = [\n")
	for i, keys := range c.tasks {
		step := "block"
		if strings.HasPrefix(keys, "wait") {
			step = "wait"
		}
		fmt.Fprintf(&text, "{name='t%d', count=1, start='%v', steps=[{%s='%v'}]%s},\n",
			i, time.Duration(i+1)*stepInterval, step, sleepDuration, strings.TrimPrefix(keys, "wait"))
	}
	return text.String() + "]"
}

// poolSnapshot is what the simulator and the pool must agree on.
type poolSnapshot struct {
	Tasks                          sample.Tasks
	Queued, Created, Fillers       int64
	Wakeups, FutileWakeups, Steals int64
	Workers                        []workerSnapshot
}

type workerSnapshot struct {
	ID, CPU   int
	State     State
	Filler    bool
	Task      string
	Completed int64
}

func snapshotSimulation(s *sample.Sample, poolIndex int) poolSnapshot {
	p := s.Pools[poolIndex]
	snapshot := poolSnapshot{
		Tasks: p.Tasks, Queued: int64(p.Queued), Created: int64(p.Created), Fillers: int64(p.Fillers),
		Wakeups: int64(p.Wakeups), FutileWakeups: int64(p.FutileWakeups),
	}
	for _, w := range s.Workers {
		if w.Pool == poolIndex {
			snapshot.Workers = append(snapshot.Workers, workerSnapshot{w.ID, w.HomeCPU, State(w.State), w.Filler, w.Task, int64(w.Completed)})
		}
	}
	if len(s.Pools) == 1 { // a sample sums the steals of all pools
		for _, steal := range s.Steals {
			snapshot.Steals += int64(steal.Tasks)
		}
	}
	return snapshot
}

// lockstepPool is a pool that remembers which task each worker is running.
type lockstepPool struct {
	*Pool
	mu           sync.Mutex
	taskByWorker map[int]string
}

func (p *lockstepPool) setTask(workerID int, name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.taskByWorker[workerID] = name
}

func (p *lockstepPool) submitLoad(load scenarios.Load, declared bool, released <-chan struct{}) {
	options := []Option{WithPriority(map[scenarios.Priority]Priority{scenarios.High: High, scenarios.Low: Low}[load.Priority])}
	if len(load.CPUs) > 0 {
		options = append(options, OnCPU(load.CPUs[0]))
	}
	_ = p.SubmitTask(background, func(task *Task) error { // a refusal shows in the counts
		p.setTask(task.Worker(), load.Name)
		defer p.setTask(task.Worker(), "")
		if declared {
			task.Blocking(func() { <-released })
		} else {
			<-released
		}
		return nil
	}, options...)
}

func (p *lockstepPool) takeSnapshot(s Stats) poolSnapshot {
	snapshot := poolSnapshot{
		Tasks: sample.Tasks{
			Submitted: sample.Count(s.Submitted), Completed: sample.Count(s.Completed), Failed: sample.Count(s.Failed),
			Rejected: sample.Count(s.Rejected), Cancelled: sample.Count(s.Cancelled),
		},
		Queued: int64(s.Queued), Created: s.Created, Fillers: s.Fillers, Wakeups: s.Wakeups, FutileWakeups: s.FutileWakeups,
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, w := range s.Workers {
		snapshot.Workers = append(snapshot.Workers, workerSnapshot{w.ID, w.CPU, w.State, w.Filler, p.taskByWorker[w.ID], w.Completed})
	}
	for _, cpu := range s.CPUs {
		for _, stealCount := range cpu.StolenFrom {
			if !s.SharesLimit {
				snapshot.Steals += stealCount
			}
		}
	}
	return snapshot
}

func TestPoolAndSimulatorMakeTheSameDecisions(t *testing.T) {
	machine := topology.Uniform(2, 2, 2)
	for name, c := range conformanceCases {
		t.Run(name, func(t *testing.T) {
			file, err := scenarios.Parse("test.toml", []byte(c.formatScenario()))
			requireNoError(t, err)
			scenario, err := file.Resolve(scenarios.Machine{Topology: machine}, scenarios.Overrides{})
			requireNoError(t, err)
			runInLockstep(t, c, scenario, machine)
		})
	}
}

func runInLockstep(t *testing.T, c conformanceCase, scenario *scenarios.Scenario, machine *topology.Topology) {
	var pools []*lockstepPool
	for i, spec := range scenario.Pools {
		config := configFromSettings(&spec.Settings)
		config.Workers = testWorkers
		if i > 0 {
			config.ShareLimitWith = pools[0].Pool
		}
		p, err := newOnLayout(sched.NewLayout(machine, 0), config, 0)
		pools = append(pools, &lockstepPool{Pool: drainOnCleanup(t, p, err), taskByWorker: map[int]string{}})
	}
	simulation := sim.New(sim.Config{Scenario: scenario, Topology: machine, Ideal: true, Endless: true})
	advance := func(interval time.Duration) *sample.Sample {
		s, err := simulation.Next(t.Context(), interval)
		requireNoError(t, err)
		return s
	}
	advance(0)
	previous, released := advance(stepInterval/2), make([]chan struct{}, len(c.tasks))
	for resolvedCount := 0; resolvedCount < len(c.tasks); {
		current := advance(stepInterval)
		for i, load := range scenario.Loads {
			before, after := previous.Loads[i].Tasks, current.Loads[i].Tasks
			if after.Submitted > before.Submitted {
				released[i] = make(chan struct{})
				pools[load.Pool].submitLoad(load, strings.HasPrefix(c.tasks[i], "wait"), released[i])
			}
			if after.Completed+after.Rejected+after.Cancelled > before.Completed+before.Rejected+before.Cancelled {
				close(released[i])
				resolvedCount++
			}
		}
		for i, p := range pools {
			if settings := current.Pools[i].Settings; *settings != *previous.Pools[i].Settings {
				requireNoError(t, p.Reconfigure(configFromSettings(settings)))
			}
			expected := snapshotSimulation(current, i)
			waitUntil(t, p.Pool, fmt.Sprintf("pool %d is in the simulator's state at %v, %+v", i, current.At, expected), func(s Stats) bool {
				return reflect.DeepEqual(p.takeSnapshot(s), expected)
			})
		}
		previous = current
	}
}
