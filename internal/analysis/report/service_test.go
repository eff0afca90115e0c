package report

import (
	"strings"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/testutil/sampletest"
	"github.com/tpviz/tpviz/topology"
)

func reportOnScript(s *sampletest.Script) *Report {
	b := NewBuilder(s.Info)
	for range 20 {
		b.Add(s.Advance(100 * time.Millisecond))
	}
	return b.Report()
}

func TestServiceReportHasDocumentedKeys(t *testing.T) {
	s := sampletest.NewScript(topology.Uniform(1, 2, 1))
	s.DeclareExecutor(16, 16, 1200)
	s.AddWaiters(16, sample.WaitSocket, "127.0.0.1:5432")
	s.State.Service.Listeners = []sample.Listener{{Address: "127.0.0.1:8080", Queued: 90, BacklogLimit: 2048}}
	data, text := renderReport(t, reportOnScript(s))
	expectSubstrings(t, data, `"runtime":{"name":"jvm","version":"1.0"`, `"idle":{"mean":0,"peak":0}`, `"pool":"main","evidence"`, `"unavailable":[]`,
		`"waits":[{"reason":"socket","target":"127.0.0.1:5432","owner_tid":null,"thread_count":16}]`,
		`"listeners":[{"address":"127.0.0.1:8080","queued":{"mean":90,"peak":90}`, `"backlog_limit":2048`)
	expectSubstrings(t, text, "jvm 1.0", "16/16", "127.0.0.1:5432", "127.0.0.1:8080", "[starved]")
}

func TestPeakWaitsKeepAnIdentifiedPeer(t *testing.T) {
	s := sampletest.NewScript(topology.Uniform(1, 2, 1))
	s.DeclareExecutor(1, 1, 0)
	workers := s.AddWaiters(1, sample.WaitSocket, "db:5432")
	b := NewBuilder(s.Info)
	b.Add(s.Advance(time.Second))
	workers[0].WaitTarget = ""
	b.Add(s.Advance(time.Second))
	if waits := b.Report().Pools[0].Waits; len(waits) != 1 || waits[0].Target != "db:5432" {
		t.Errorf("waits are %+v, expected one for db:5432", waits)
	}
}

func TestSocketWaitersWithoutAKnownQueueAreABlindSpot(t *testing.T) {
	s := sampletest.NewScript(topology.Uniform(1, 2, 1))
	s.DeclareService("python")
	s.AddWaiters(8, sample.WaitSocket, "db:5432")
	expectSubstrings(t, strings.Join(reportOnScript(s).BlindSpots, "\n"), "whether work is queued behind 8 threads waiting for socket db:5432")
}

func TestEmptyResultStatesItsBlindSpots(t *testing.T) {
	s := sampletest.NewScript(topology.Uniform(1, 2, 1))
	s.DeclareService("native")
	s.AddWorkers(3, sample.Asleep)[0].Name = "postgres"
	s.State.Unavailable = []sample.Unavailable{{Signal: "wait-reasons", Reason: "it belongs to another user", Remedy: "sudo tpviz attach 999"}}
	_, text := renderReport(t, reportOnScript(s))
	_, findings, _ := strings.Cut(strings.Join(strings.Fields(text), " "), "Findings")
	expectSubstrings(t, findings, NoVisibleFindings, "wait-reasons: it belongs to another user", "sudo tpviz attach 999", "3 sleeping threads", "pg_stat_activity")
	if strings.Contains(findings, "wait reasons") {
		t.Errorf("unreadable waits are listed as checked in %q", findings)
	}
}
