package inspect

import (
	"testing"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/testutil/sourcetest"
)

func TestInjectionsKillAndBlockWorkers(t *testing.T) {
	startServer(t, AllowInjections)
	source := attach(t)
	sourcetest.WaitForSample(t, source, "the baseline sample", func(*sample.Sample) bool { return true })
	for _, injection := range []sample.Injection{sample.InjectCrash, sample.InjectLock, sample.InjectLock} {
		if err := source.Send(sample.Command{Type: sample.Inject, Injection: injection, CPU: sample.Unknown}); err != nil {
			t.Fatal(err)
		}
	}
	sourcetest.WaitForSample(t, source, "one dead and two blocked workers", func(s *sample.Sample) bool {
		p := s.Pools[0]
		return p.Died == 1 && p.Exited == 1 && p.Blocked == 2
	})
}
