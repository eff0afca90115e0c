package metrics

import (
	"testing"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
)

func TestMaxThreadsIncludesTheDispatcher(t *testing.T) {
	pool := sample.Pool{Design: "dispatcher", Settings: &setting.Values{setting.MinThreads: 8}, Idle: 9}
	if actual := (Window{To: &sample.Sample{Pools: []sample.Pool{pool}}}).Pools(); actual.Threads != 9 || actual.MaxThreads != 9 {
		t.Errorf("threads %v/%v", actual.Threads, actual.MaxThreads)
	}
}
