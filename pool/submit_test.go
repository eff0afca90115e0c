package pool

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/setting"
)

func TestWhenFullPolicies(t *testing.T) {
	for policy, expected := range map[WhenFull]struct {
		ran      []int
		refusal  error
		dropped  int64
		rejected int64
	}{
		Block:      {ran: []int{0, 1, 2}, refusal: context.DeadlineExceeded, rejected: 3},
		Reject:     {ran: []int{0, 1, 2}, refusal: ErrFull, rejected: 3},
		CallerRuns: {ran: []int{3, 4, 0, 1, 2}, rejected: 1},
		DropOldest: {ran: []int{2, 3, 4}, dropped: 2, rejected: 1},
	} {
		p := startPoolOn(t, newMachine(4), withOneWorker(Config{QueueLimit: 3, WhenFull: policy}))
		release := blockWorkers(t, p, 1, OnCPU(0))
		var ran []int
		for i := range 5 {
			ctx := background
			if i >= 3 && policy == Block {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, 5*time.Millisecond)
				defer cancel()
			}
			err := p.SubmitTask(ctx, func(task *Task) error {
				task.Fork(func(*Task) error { ran = append(ran, i); return nil })
				return nil
			}, OnCPU((i+1)%4))
			if i < 3 && err != nil || i >= 3 && !errors.Is(err, expected.refusal) {
				t.Errorf("policy %d, task %d: %v", policy, i, err)
			}
		}
		if err := p.TrySubmit(func() {}); !errors.Is(err, ErrFull) {
			t.Errorf("policy %d: TrySubmit = %v", policy, err)
		}
		release()
		s := drain(t, p)
		if policy == DropOldest {
			slices.Sort(ran)
		}
		if !slices.Equal(ran, expected.ran) || s.Cancelled != expected.dropped || s.Rejected != expected.rejected {
			t.Errorf("policy %d: ran %v, %+v", policy, ran, s)
		}
	}
}

func TestRaisingTheQueueLimitReleasesSubmitters(t *testing.T) {
	p := startPool(t, withOneWorker(Config{QueueLimit: 1}))
	blockWorkers(t, p, 1)
	submitProbeTask(t, p)
	admitted := make(chan error)
	for range 3 {
		go func() { admitted <- p.Submit(func() {}) }()
	}
	waitUntil(t, p, "a submitter waits", func(Stats) bool { return p.dequeueFlags.Load()&submitterWaiting != 0 })
	reconfigure(t, p, func(c *Config) { c.QueueLimit = 4 })
	for range 3 {
		requireNoError(t, receive(t, admitted, "a submitter"))
	}
}

func TestAGroupsFirstErrorCancelsTheRest(t *testing.T) {
	p := startPoolOn(t, newMachine(1), withOneWorker(Config{}))
	release := blockWorkers(t, p, 1)
	first := errors.New("first")
	g := p.Group(background)
	g.Go(func(*Task) error { return first })
	g.Go(func(*Task) error { return errors.New("ran after the failure") })
	g.Go(func(*Task) error { return nil }, After(time.Hour))
	release()
	if err := g.Wait(); !errors.Is(err, first) || drain(t, p).Cancelled != 2 {
		t.Errorf("Wait = %v, %+v", err, p.Stats())
	}
}

func TestTriggeredTasksHoldNoWorker(t *testing.T) {
	p := startPool(t, withOneWorker(Config{}))
	client, server := connectLoopback(t)
	signal, raise := context.WithCancel(background)
	defer raise()
	messages, message := make(chan string), ""
	for name, trigger := range map[string]struct {
		option Option
		fire   func()
	}{
		"context":    {AfterDone(signal), raise},
		"channel":    {AfterReceive(messages, &message), func() { messages <- "hello" }},
		"connection": {AfterReadable(client), func() { _, _ = server.Write([]byte("x")) }},
	} {
		ran := submitProbeTask(t, p, trigger.option)
		receive(t, submitProbeTask(t, p), "the only worker")
		if isClosed(ran) || p.Stats().Awaiting != 1 {
			t.Errorf("%s: did not wait", name)
		}
		trigger.fire()
		receive(t, ran, name)
	}
	receive(t, submitProbeTask(t, p, AfterReadable(client)), "data that was already there")
	if message != "hello" {
		t.Errorf("received %q", message)
	}
}

func TestACancelledWaitLeavesTheConnectionUsable(t *testing.T) {
	p := startPool(t, Config{})
	client, server := connectLoopback(t)
	ctx, cancel := context.WithCancel(background)
	f := p.Go(ctx, func(*Task) (int, error) { return 0, nil }, AfterReadable(client))
	cancel()
	if _, err := f.Wait(background); !errors.Is(err, context.Canceled) {
		t.Errorf("Wait = %v", err)
	}
	_, _ = server.Write([]byte("x"))
	_, err := client.Read(make([]byte, 1))
	requireNoError(t, err)
}

func connectLoopback(t *testing.T) (client, server *net.TCPConn) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	requireNoError(t, err)
	defer listener.Close()
	client, err = net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr))
	requireNoError(t, err)
	server, err = listener.AcceptTCP()
	requireNoError(t, err)
	t.Cleanup(func() { client.Close(); server.Close() })
	return client, server
}

func TestTimeTasksSamples(t *testing.T) {
	p := startPool(t, Config{})
	runTimes := make(chan time.Duration, 40)
	p.TimeTasks(4, func(_, run time.Duration) { runTimes <- run })
	for range 40 {
		requireNoError(t, p.Submit(func() { spinFor(time.Microsecond) }))
	}
	drain(t, p)
	if len(runTimes) != 10 || <-runTimes < time.Microsecond {
		t.Errorf("timed %d of 40 tasks", len(runTimes))
	}
}

func TestBadConfigsNameTheSetting(t *testing.T) {
	for name, config := range map[string]Config{
		"min-threads": {MinThreads: 3, MaxThreads: 2}, "max-threads": {MaxThreads: -1}, "queue-limit": {QueueLimit: -5},
		"active-limit": {ActiveLimit: 1 << 20}, "idle-timeout": {IdleTimeout: -time.Second}, "when-full": {WhenFull: 9},
	} {
		if _, err := New(config); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: %v", name, err)
		}
	}
	p := startPool(t, Config{})
	if p.Submit(nil) == nil || p.SubmitTask(background, func(*Task) error { return nil }, OnCPU(-3)) == nil {
		t.Error("accepted a nil task or an unknown CPU")
	}
}

func TestEverySettingHasAField(t *testing.T) {
	requireWorkers(t, ThreadWorkers)
	p := startPool(t, Config{})
	for id, spec := range setting.Table {
		text := setting.ID(id).Format(max(spec.Min, 1))
		if spec.Name == "max-threads" {
			text = "7"
		}
		reconfigure(t, p, func(c *Config) { requireNoError(t, c.Set(spec.Name, text)) })
		if got := p.Config().Get(spec.Name); got != text {
			t.Errorf("%s is %s, not %s", spec.Name, got, text)
		}
	}
}
