package live

import (
	"fmt"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
)

func TestThreadPerTaskUsesANewThreadEachTime(t *testing.T) {
	p := runScenario(t, `
		pool = {design="thread-per-task", max-threads=4}
		load = [{count=300, steps=[{cpu="1us"}]}]`).Pools[0]
	if p.Created != 300 || p.PeakThreads > 4 || p.Design != "thread-per-task" {
		t.Errorf("actual %+v", p)
	}
}

func TestWakeAllCausesFutileWakeups(t *testing.T) {
	countFutileWakeups := func(design string) sample.Count {
		return runScenario(t, fmt.Sprintf(`
			duration = "300ms"
			pool = {design=%q, min-threads=16}
			load = [{rate=100, arrivals="steady", steps=[{cpu="1us"}]}]`, design)).Pools[0].FutileWakeups
	}
	if one, all := countFutileWakeups("wake-one"), countFutileWakeups("wake-all"); one > 30 || all <= 30 {
		t.Errorf("futile wake-ups for 30 tasks: %d waking one, %d waking all", one, all)
	}
}

func TestSimpleDesignsResize(t *testing.T) {
	for design, helperCount := range map[string]int{"spin": 0, "wake-one": 0, "wake-all": 0, "dispatcher": 1} {
		source := startSource(t, fmt.Sprintf(`
			pool = {design=%q, min-threads=1}
			load = [{rate=500, steps=[{cpu="10us"}]}]`, design), Options{Endless: true})
		for _, workers := range []int{3, 1} {
			requireNoError(t, source.Send(sample.Command{Type: sample.Set, Setting: setting.MinThreads, Value: setting.Value(workers)}))
			done := source.nextSample().Loads[0].Tasks.Completed
			source.waitUntil(design+" to resize and complete tasks", func(s *sample.Sample) bool {
				return len(s.Workers) == workers+helperCount && s.Loads[0].Tasks.Completed > done+5
			})
		}
		source.Close()
	}
}

func TestSlowInjectionAddsOneThreadAtATime(t *testing.T) {
	source := startSource(t, `
		pool = {design="slow-injection", min-threads=1, max-threads=50}
		load = [{count=10, steps=[{block="1h"}]}]`, Options{Endless: true})
	snapshot := source.waitUntil("a third thread", func(s *sample.Sample) bool { return len(s.Workers) >= 3 })
	p := snapshot.Pools[0]
	if snapshot.At < time.Second || p.Settings.Int(setting.MaxThreads) != 50 {
		t.Errorf("at %v with settings %v", snapshot.At, p.Settings)
	}
	if p.WaitTimes[sample.CauseNotGrowing] == 0 || p.WaitTimes[sample.CauseMaxThreads] != 0 {
		t.Errorf("wait times by cause are %v, expected only CauseNotGrowing", p.WaitTimes)
	}
}
