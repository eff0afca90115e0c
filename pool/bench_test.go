package pool

import "testing"

func BenchmarkSubmit(b *testing.B) {
	p := startPool(b, Config{})
	b.ReportAllocs()
	for range b.N {
		_ = p.Submit(func() {})
	}
	s := drain(b, p)
	var steals int64
	for _, cpu := range s.CPUs {
		for _, n := range cpu.StolenFrom {
			steals += n
		}
	}
	b.ReportMetric(float64(steals)/float64(b.N), "steals/op")
	b.ReportMetric(float64(s.Wakeups)/float64(b.N), "wakeups/op")
}

func BenchmarkForkJoin(b *testing.B) {
	p := startPool(b, Config{})
	b.ReportAllocs()
	requireNoError(b, p.SubmitTask(background, func(t *Task) error {
		for range b.N {
			t.Fork(func(*Task) error { return nil })
			_ = t.Join()
		}
		return nil
	}))
	drain(b, p)
}

func BenchmarkFuture(b *testing.B) {
	p := startPool(b, Config{})
	b.ReportAllocs()
	for range b.N {
		p.Go(background, func(*Task) (int, error) { return 1, nil })
	}
	drain(b, p)
}

func BenchmarkGroup(b *testing.B) {
	g := startPool(b, Config{}).Group(background)
	b.ReportAllocs()
	for range b.N {
		g.Go(func(*Task) error { return nil })
	}
	requireNoError(b, g.Wait())
}

func BenchmarkWakeAmongAThousandPools(b *testing.B) {
	p := startPool(b, Config{})
	for range 999 {
		startPool(b, Config{MinThreads: NoThreads, ShareLimitWith: p})
	}
	for b.Loop() {
		<-submitProbeTask(b, p)
	}
}

func BenchmarkWakeAmongAThousandForkingWorkers(b *testing.B) {
	p := startPoolOn(b, newMachine(1024), Config{Stealing: StealOff})
	for _, w := range p.core.Workers {
		w.Owner.openDeque()
	}
	for b.Loop() {
		<-submitProbeTask(b, p)
	}
}

func BenchmarkStats(b *testing.B) {
	p := startPoolOn(b, newMachine(256), Config{})
	for b.Loop() {
		p.Stats()
	}
}
