package diagnose

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/testutil/sampletest"
	"github.com/tpviz/tpviz/topology"
)

func TestPayloadLimitIsNamedInsteadOfTheQueue(t *testing.T) {
	for _, text := range []string{
		`[[load]];rate=300;payload="2MB";steps=[{cpu="200us"},{async="1s"}]`,
		`[[load]];count=3;payload="200MB";steps=[{cpu="1ms"}]`, // ends within one sample
	} {
		actual := simulate(t, "laptop", text, 1, 5*time.Second)
		if len(actual) != 1 || actual[0].ID != InternalLimitID || !strings.Contains(actual[0].Evidence, "payload limit of 512") || strings.Contains(actual[0].Advice, "queue-limit") {
			t.Errorf("%s: %+v", text, actual)
		}
	}
}

func TestInternalLimitDoesNotHideAnOverload(t *testing.T) {
	actual := simulate(t, "1x2x1", `[[load]];rate=3000;payload="4MB";steps=[{cpu="2ms"}]`, 1, 2*time.Second)
	if !slices.Equal(listIDs(actual), []string{InternalLimitID, "overloaded"}) || strings.Contains(actual[1].Advice, "queue-limit") {
		t.Errorf("actual %+v", actual)
	}
}

func TestRefusedTimedChangeIsReported(t *testing.T) {
	const text = `[pool];design="wake-one";[[load]];rate=10;steps=[{cpu="1ms"}];[[change]];at="0s";active-limit=1`
	if actual := simulate(t, "1x2x1", text, 1, time.Second); len(actual) != 1 || !strings.Contains(actual[0].Evidence, "refused 1 timed change") {
		t.Errorf("actual %+v", actual)
	}
}

func TestSystemThreadLimitIsNamedOnceReached(t *testing.T) {
	fixture := func(s *script, isReached bool) func() {
		s.Set(setting.MaxThreads, 8)
		s.State.Limits = &sample.Limits{LoweredSettings: []sample.LoweredSetting{{Name: "max-threads", Requested: 64, Value: 8, BySystem: true}}}
		addBlockedWorkers(s, choose(isReached, 8, 2), sample.WaitIO)
		return queueTasks(s, choose(isReached, 50, 0), sample.CauseMaxThreads)
	}
	actual := runFixture(fixture, true, 15).All()
	if !slices.Equal(listIDs(actual), []string{InternalLimitID, "starved"}) || !strings.Contains(actual[0].Evidence, "from 64 to 8") || actual[1].Advice != systemLimitAdvice {
		t.Errorf("reached: %+v", actual)
	}
	if actual := runFixture(fixture, false, 15).All(); len(actual) > 0 {
		t.Errorf("not reached: %+v", actual)
	}
}

func TestShortRunIsDiagnosed(t *testing.T) {
	actual := simulate(t, "laptop", `[pool];max-threads=2;[[load]];count=50;steps=[{block="20ms"}]`, 1, time.Second)
	if !slices.Equal(listIDs(actual), []string{"starved"}) {
		t.Errorf("actual %+v", actual)
	}
}

func TestShortOrSparseRunIsInconclusive(t *testing.T) {
	for _, c := range []struct {
		interval time.Duration
		count    int
		expected string
	}{{sampleInterval, 0, "too short"}, {sampleInterval, 9, "too short"}, {sampleInterval, 10, ""}, {time.Second, 1, "too far apart"}, {5 * time.Second, 20, "too far apart"}} {
		s := sampletest.NewScript(topology.Uniform(1, 2, 1))
		d := New(s.Info)
		d.Add(s.Advance(0))
		for range c.count {
			d.Add(s.Advance(c.interval))
		}
		if actual := d.ExplainInconclusive(); !strings.Contains(actual, c.expected) || (actual == "") != (c.expected == "") {
			t.Errorf("%+v: actual %q", c, actual)
		}
	}
}
